import type { Step, Topology } from "../../flow/topology/plan.js";
import { sumOf } from "../../values/collections.js";
import { toJson } from "../../values/json-writer.js";
import type { Rows } from "../printers/print.js";
import { chooseSteps, type StepChoice } from "./select.js";
import { StepStore } from "./store.js";

const COLUMNS: readonly string[] =
  "program product stage step version kind temp_view table write_mode table_rows written_at".split(" ");

export async function listSteps(topology: Topology, choice: StepChoice): Promise<Rows> {
  const store = new StepStore(topology);
  const rows = await Promise.all(chooseSteps(topology, choice).map((step) => cellsOf(step, store)));
  return { columns: COLUMNS, chunks: [rows] };
}

async function cellsOf(step: Step, store: StepStore): Promise<string[]> {
  const parts = step.table === undefined ? undefined : (await store.stateOf(step.table))?.parts;
  const values = [
    step.program,
    step.product,
    step.stage,
    step.name,
    step.specVersion,
    step.module === undefined ? "sql" : "module",
    step.temp_view,
    step.table,
    step.table && step.write_mode,
    parts && sumOf(parts, ({ rowCount }) => rowCount),
    parts?.at(-1)?.writtenAt,
  ];
  return values.map((value) => toJson(value ?? null));
}
