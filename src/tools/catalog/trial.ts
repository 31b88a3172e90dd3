import { Control } from "../../engine/control/control.js";
import { inherit } from "../../engine/replay/replay.js";
import { startRun } from "../../engine/run.js";
import { type Cell, splitCells } from "../../engine/tables/cells.js";
import { readEvents } from "../../engine/tables/events.js";
import { type Table, tablesOf } from "../../engine/tables/resolve.js";
import { CupelError, rethrowUnless } from "../../errors.js";
import type { Role } from "../../flow/columns/column-set.js";
import type { Flow, Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { MemoryLog } from "../../log/memory/memory-log.js";
import { silentLogger } from "../../logger.js";
import type { Sample } from "./sample.js";
import { readsFlow } from "./upstream.js";

/** By what identifies each row. */
export type Rows = Map<string, { readonly key: string; readonly cells: ReadonlyMap<string, Cell> }>;

export interface Trial {
  readonly records: number;
  readonly tables: ReadonlyMap<string, Rows>;
  /** Why the flow stopped, if it did. */
  readonly failure: string | undefined;
  readonly notes: readonly string[];
}

export const NO_TRIAL: Trial = { records: 0, tables: new Map(), failure: undefined, notes: [] };

/** These differ between any two runs, or versions. */
const ROLES_OF_THE_RUN: readonly Role[] = ["validated_at", "job_id", "system_info", "spec_version"];

/**
 * Runs the flows' real tasks on the sample, in memory, and gives the tables of the last. Nothing reaches their topics,
 * their sinks or a registry.
 */
export async function tryFlows(
  live: Control,
  topology: Topology,
  planned: readonly Flow[],
  sample: Sample,
): Promise<Trial> {
  const log = new MemoryLog();
  try {
    const control = await Control.create(log, topology.name);
    const flows: Flow[] = [];
    for (const one of planned) {
      const sources = await sample.sourcesFor(topology, one, log, planned);
      const sampled = sources.filter((source) => !planned.some((other) => readsFlow(source, other)));
      await inherit({ ...one, sources: sampled }, live, control);
      flows.push({ ...one, sources, output: { format: "json" }, partitions: 1 });
    }
    const flow = flows.at(-1);
    if (flow === undefined) {
      return NO_TRIAL;
    }
    const scratch: Topology = { ...topology, flows };
    const run = await startRun(scratch, { log, logger: silentLogger, once: true, state: "memory" });
    const failure = await run.done.then(() => undefined, reasonOf);
    const tables = new Map<string, Rows>();
    for (const table of tablesOf(flow)) {
      tables.set(table.name, await rowsOf(log, scratch, table));
    }
    const records = run.counts().find((counts) => counts.flow === flow.name)?.records ?? 0;
    return { records, tables, failure, notes: [...sample.notes] };
  } finally {
    await log.close();
  }
}

export function reasonOf(error: unknown): string {
  rethrowUnless(error, CupelError);
  return error.message;
}

async function rowsOf(log: Log, topology: Topology, table: Table): Promise<Rows> {
  const systemColumns = table.flow.columns[table.kind === "silver" ? "silver" : "bronze"];
  const ignored = new Set(systemColumns.filter(({ role }) => ROLES_OF_THE_RUN.includes(role)).map(({ name }) => name));
  const rows: Rows = new Map();
  for await (const events of readEvents(log, topology, table)) {
    for (const { key, value } of events) {
      if (value === null) {
        rows.delete(key);
      } else {
        rows.set(key, { key, cells: new Map([...splitCells(value)].filter(([name]) => !ignored.has(name))) });
      }
    }
  }
  return rows;
}
