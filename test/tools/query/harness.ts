import { onTestFinished } from "vitest";
import type { PrintFormat } from "../../../src/tools/printers/print.js";
import { printResult } from "../../../src/tools/query/output.js";
import { Workspace } from "../../../src/tools/query/workspace.js";
import type { Rig } from "../../engine/random/rig.js";

/** Queries over what the rig has published so far. */
export async function workspaceOf(rig: Pick<Rig, "log" | "topology">, options = {}) {
  const workspace = await Workspace.open(rig.log, rig.topology, options);
  onTestFinished(() => workspace.close());
  const print = async (sql: string, format: PrintFormat = "jsonl") => {
    let text = "";
    for await (const piece of printResult(await workspace.query(sql), format)) {
      text += piece;
    }
    return text.trimEnd();
  };
  /** A line of CSV for each row. */
  const lines = async (sql: string) => (await print(sql, "csv")).split("\n").slice(1);
  const types = async (relation: string) =>
    Object.fromEntries(
      (await print(`DESCRIBE ${relation}`))
        .split("\n")
        .map((line) => JSON.parse(line))
        .map((row) => [row.column_name, row.column_type]),
    );
  return { workspace, print, lines, types };
}
