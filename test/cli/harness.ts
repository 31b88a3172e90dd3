import { spawn } from "node:child_process";
import { resolve } from "node:path";
import { onTestFinished } from "vitest";

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Starts the built command. `output` fills as it runs. */
export function startCupel(cwd: string, ...args: string[]) {
  const child = spawn(process.execPath, [resolve("dist/cli/main.js"), ...args], { cwd });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  const ended = new Promise<Outcome>((resolve) => child.on("close", (code) => resolve({ code, ...output })));
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await ended;
  });
  return { child, output, ended };
}

export function cupel(cwd: string, ...args: string[]): Promise<Outcome> {
  return startCupel(cwd, ...args).ended;
}

export function jsonLines(text: string) {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
