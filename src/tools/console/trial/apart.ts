// Unapproved code runs in a process of its own. There it cannot hang or end the console, or stay behind in it. That is
// no sandbox: the process has the console's rights.

import { fork } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CupelError } from "../../../errors.js";
import { parseJson } from "../../../values/json-reader.js";
import type { VersionDiff } from "../../catalog/diff.js";
import type { VersionId } from "../../catalog/entry.js";
import type { RowChange } from "../../catalog/row-diff.js";
import type { Origin } from "../origin.js";

/** Always the built one, also where this file runs from src/. */
const SCRIPT: URL = new URL("../../../../dist/tools/console/trial/main.js", import.meta.url);

/** The page waits for a minute. */
const PATIENCE_SECONDS = 50;

export interface Order {
  readonly origin: Origin;
  /** Of the catalog that the reviewer saw. */
  readonly sequence: number;
  readonly version: VersionId;
  readonly companions: readonly VersionId[];
  readonly period: string | undefined;
}

/** `rows` is JSON, which keeps every digit. */
export type Report = { readonly fault: string } | (Omit<Comparison, "rows"> & { readonly rows: string | undefined });

export type Comparison = Pick<VersionDiff, "records" | "rows" | "notes">;

/** Ends the process when `signal` aborts, as it does when the page or the console is closed. */
export async function compareApart(order: Order, signal: AbortSignal): Promise<Comparison> {
  // A process that is killed leaves its copies of tables behind.
  const folder = await mkdtemp(join(tmpdir(), "cupel-trial-"));
  const report = await reportOn(order, folder, signal).finally(() => rm(folder, { recursive: true, force: true }));
  if ("fault" in report) {
    throw new CupelError(report.fault);
  }
  return { ...report, rows: report.rows === undefined ? undefined : rowsOf(report.rows) };
}

function reportOn(order: Order, folder: string, signal: AbortSignal): Promise<Report> {
  const child = fork(SCRIPT, {
    env: { ...process.env, TMPDIR: folder },
    execArgv: [],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
    timeout: PATIENCE_SECONDS * 1000,
    killSignal: "SIGKILL",
    signal,
  });
  let report: Report | undefined;
  child.once("message", (message: Report) => {
    report = message;
    // A module's timer or socket would keep it alive.
    child.kill("SIGKILL");
  });
  // However it goes wrong, the process closes without a report.
  child.on("error", () => {});
  child.send(order);
  return new Promise((resolve) => {
    child.once("close", () => {
      const fault = child.killed
        ? `The trial was ended, since it took more than ${PATIENCE_SECONDS} seconds.`
        : "The trial's process ended without a result. The console's log may say why.";
      resolve(report ?? { fault });
    });
  });
}

function rowsOf(json: string): RowChange[] {
  const rows = parseJson(json) as unknown as RowChange[];
  return rows.map((row) => ({ ...row, before: row.before ?? undefined, after: row.after ?? undefined }));
}
