import { withLog } from "../../log/open.js";
import type { StepOptions, StepOutcome } from "../../tools/steps/options.js";
import { runStepsOn } from "../../tools/steps/run.js";
import { exitOnInterrupt } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { topologyOf } from "../session.js";

export default async function stepsRun(invocation: Invocation<StepOptions & { memory?: number }>): Promise<void> {
  const { program, product, period, memory } = invocation.options;
  const topology = await topologyOf(invocation);
  const onStep = ({ step, table, rowCount }: StepOutcome): void => {
    const written = table === undefined ? "" : ` to ${table}`;
    process.stdout.write(`${step}: ${rowCount} ${rowCount === 1 ? "row" : "rows"}${written}\n`);
  };
  exitOnInterrupt();
  await withLog(topology, { access: "read", logger: invocation.logger }, (log) =>
    runStepsOn(log, topology, { program, product, period, memoryMebibytes: memory, onStep }),
  );
}
