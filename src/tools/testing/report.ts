import { problemText } from "../../flow/topology/problems.js";
import { terminalLines } from "../printers/terminal-text.js";
import type { TestResult } from "./run-tests.js";

/** One line for a test that passed. A failure adds its place, its differences and the run's warnings. */
export function resultText({ name, failure, warnings }: TestResult): string {
  if (failure === undefined) {
    return terminalLines([`ok    ${name}`]);
  }
  const details = [problemText(failure).trimEnd(), ...warnings.map((warning) => `warning: ${warning}`)];
  const lines = details.flatMap((detail) => detail.split("\n")).map((line) => `      ${line}`);
  return terminalLines([`FAIL  ${name}`, ...lines]);
}
