import { problemText } from "../../flow/topology/problems.js";
import { terminalText } from "../printers/terminal-text.js";
import type { TestResult } from "./run-tests.js";

/** One line for a test that passed. A failure adds its place, its differences and the run's warnings. */
export function resultText({ name, failure, warnings }: TestResult): string {
  if (failure === undefined) {
    return `ok    ${terminalText(name)}\n`;
  }
  const details = [problemText(failure).trimEnd(), ...warnings.map((warning) => `warning: ${warning}`)];
  const lines = details.flatMap((detail) => detail.split("\n")).map((line) => `      ${terminalText(line)}\n`);
  return `FAIL  ${terminalText(name)}\n${lines.join("")}`;
}
