import type { Step } from "../../flow/topology/plan.js";
import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import { chooseSteps, type StepChoice } from "../../tools/steps/select.js";
import { StepStore } from "../../tools/steps/store.js";
import { sumOf } from "../../values/collections.js";
import { toJson } from "../../values/json-writer.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

const COLUMNS: readonly string[] =
  "program product stage step version kind temp_view table write_mode table_rows written_at".split(" ");

export default async function stepsList(invocation: Invocation<StepChoice & { format: PrintFormat }>): Promise<void> {
  const topology = await topologyOf(invocation);
  const store = new StepStore(topology);
  const rows = await Promise.all(chooseSteps(topology, invocation.options).map((step) => cellsOf(step, store)));
  await writeOutput(printRows({ columns: COLUMNS, chunks: [rows] }, invocation.options.format));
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
