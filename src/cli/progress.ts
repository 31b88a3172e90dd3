import type { FlowCounts, Run } from "../engine/run.js";
import type { Logger } from "../logger.js";
import type { SinkStatus } from "../sinks/run.js";
import { counted, grouped } from "../tools/printers/counts.js";
import { sumOf } from "../values/collections.js";
import type { CommonOptions } from "./invocation.js";
import { statusLine } from "./status-line.js";

const REDRAW_MS = 500;
const SILVER_COUNTS = ["opened", "closed", "amended", "retracted"] as const;

/** Keeps a line of counts on the terminal, if there is one. Returns what removes it. */
export function showProgress(run: Pick<Run, "counts">, { logFormat, logLevel }: CommonOptions): () => void {
  if (!statusLine.isAvailable || logFormat !== "text" || logLevel === "warn" || logLevel === "error") {
    return () => {};
  }
  let before = { records: 0, atMs: performance.now() };
  const timer = setInterval(() => {
    const counts = run.counts();
    const now = { records: sum(counts, "records"), atMs: performance.now() };
    const rate = Math.round(((now.records - before.records) * 1000) / (now.atMs - before.atMs));
    const pace = rate > 0 ? `${grouped(rate)} a second` : "waiting";
    statusLine.show(`${counted(now.records, "record")}, ${grouped(sum(counts, "quarantined"))} quarantined, ${pace}`);
    before = now;
  }, REDRAW_MS).unref();
  return () => {
    clearInterval(timer);
    statusLine.show("");
  };
}

export function logSummary(counts: readonly FlowCounts[], logger: Logger): void {
  for (const flow of counts) {
    const bronze = [counted(flow.records, "record"), counted(flow.duplicates, "duplicate")];
    const silver = SILVER_COUNTS.filter((name) => flow[name] > 0).map((name) => `${grouped(flow[name])} ${name}`);
    const totals = `${bronze.join(", ")}, ${grouped(flow.quarantined)} quarantined; silver: ${silver.join(", ") || "no change"}`;
    const rules = Object.entries(flow.rules).map(([rule, count]) => `${rule}: ${counted(count, "record")}`);
    logger.info({ ...flow }, [`${flow.flow}: ${totals}`, ...rules].join("\n"));
  }
}

export function logSinks(sinks: readonly SinkStatus[], logger: Logger): void {
  for (const status of sinks) {
    const { sink, state, written, removed, rejected } = status;
    const totals = `${counted(written, "row")} written, ${grouped(removed)} removed, ${grouped(rejected)} kept aside`;
    const note = state === "running" ? "" : `; ${state === "elsewhere" ? "on another instance" : state}`;
    logger[state === "failing" || rejected > 0 ? "warn" : "info"]({ ...status }, `Sink ${sink}: ${totals}${note}`);
  }
}

function sum(counts: readonly FlowCounts[], name: "records" | "quarantined"): number {
  return sumOf(counts, (flow) => flow[name]);
}
