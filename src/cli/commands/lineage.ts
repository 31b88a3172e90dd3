import { withLog } from "../../log/open.js";
import { lineageOf, traceColumn } from "../../tools/lineage/lineage.js";
import { type LineageFormat, printLineage } from "../../tools/lineage/print.js";
import { sampleColumns } from "../../tools/lineage/sample.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

export default async function lineage(invocation: Invocation<{ format: LineageFormat; sample?: true }>): Promise<void> {
  const { args, options, logger } = invocation;
  const topology = await topologyOf(invocation);
  const observed =
    options.sample && (await withLog(topology, { access: "read", logger }, (log) => sampleColumns(log, topology)));
  const whole = lineageOf(topology, observed);
  await writeOutput(printLineage(args[1] === undefined ? whole : traceColumn(whole, args[1]), options.format));
}
