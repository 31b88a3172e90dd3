import { extname } from "node:path";
import { UsageError } from "../../errors.js";
import { printResult, type QueryFormat, saveResult } from "../../query/output.js";
import { relationsOf } from "../../query/relations.js";
import { quoteName, quoteText } from "../../query/sql-text.js";
import { Workspace } from "../../query/workspace.js";
import { StepStore } from "../../steps/store.js";
import type { Topology } from "../../topology/plan.js";
import { archiveNameOf } from "../../topology/steps.js";
import { exitOnInterrupt } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf, withLog } from "../session.js";

interface Options {
  readonly format?: QueryFormat;
  readonly output?: string;
  readonly memory?: number;
}

const FORMAT_BY_EXTENSION: ReadonlyMap<string, QueryFormat> = new Map([
  [".csv", "csv"],
  [".jsonl", "jsonl"],
  [".ndjson", "jsonl"],
  [".parquet", "parquet"],
]);

export default async function query(invocation: Invocation<Options>): Promise<void> {
  const { args, options } = invocation;
  const { output } = options;
  const format = options.format ?? FORMAT_BY_EXTENSION.get(extname(output ?? "").toLowerCase()) ?? "table";
  if (format === "parquet" && output === undefined) {
    throw new UsageError("Parquet goes to a file. Name it with --output.");
  }
  const topology = await topologyOf(invocation);
  exitOnInterrupt();
  await withLog(topology, invocation, "read", async (log) => {
    const workspace = await Workspace.open(log, topology, { memoryMebibytes: options.memory });
    try {
      const result = await workspace.query(args[1] ?? (await listingSql(topology)));
      if (output !== undefined) {
        await saveResult(result, format, output);
      } else if (format !== "parquet") {
        await writeOutput(printResult(result, format));
      }
    } finally {
      await workspace.close();
    }
  });
}

async function listingSql(topology: Topology): Promise<string> {
  const spelt = (name: string): string => (/^[a-z_]\w*$/i.test(name) ? name : quoteName(name));
  const rows = relationsOf(topology).map(({ name, table, rows }) => [
    `${spelt(table.flow.name)}.${spelt(name)}`,
    rows === "all" ? table.kind : `${rows} view of ${table.layer}`,
  ]);
  const store = new StepStore(topology);
  for (const name of await store.tableNames()) {
    const state = await store.stateOf(name);
    rows.push(...(state ? [[name, "step table"]] : []), ...(state?.archive ? [[archiveNameOf(name), "archive"]] : []));
  }
  return `FROM (VALUES ${rows.map((row) => `(${row.map(quoteText).join(", ")})`).join(", ")}) AS _(name, kind)`;
}
