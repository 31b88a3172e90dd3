import { CupelError, UsageError } from "../../errors.js";
import { parseDuration } from "../../flow/topology/duration.js";
import { withLog } from "../../log/open.js";
import { terminalLines } from "../../tools/printers/terminal-text.js";
import { requireReportFile, writeReport } from "../../tools/verify/report-file.js";
import { describeFailure, differenceAsJson, summaryOf } from "../../tools/verify/summary.js";
import { recordProof, type VerifyOptions, verify } from "../../tools/verify/verify.js";
import { exitOnInterrupt } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";
import { limitHeapGrowth } from "../tuning.js";

interface Flags {
  readonly against?: string;
  readonly format: "text" | "jsonl";
  readonly report?: string;
  readonly ignore?: string[];
  readonly throttle?: number;
  readonly wait?: string;
  readonly repair?: boolean;
  readonly yes?: boolean;
}

/** It sorts rows on the heap, so collecting as early as a run does would cost it time. */
const HEAP_GROWTH_PERCENT = 80;

export default async function verifyFlows(invocation: Invocation<Flags>): Promise<void> {
  const { args, options, logger } = invocation;
  const settings = { ...settingsOf(options), flow: args[1], logger };
  const topology = await topologyOf(invocation);
  if (options.report !== undefined) {
    await requireReportFile(options.report, [args[0], options.against]);
  }
  exitOnInterrupt();
  limitHeapGrowth(HEAP_GROWTH_PERCENT);
  // A reader such as `head` ends the command early, and that must not pass for equal tables.
  process.exitCode = 1;
  const proof = await withLog(topology, { access: options.repair ? "write" : "read", logger }, (log) =>
    verify(topology, { ...settings, log }),
  );
  if (options.report !== undefined) {
    await writeReport(options.report, proof);
  }
  await recordProof(topology, proof, logger);
  if (options.format === "text") {
    await writeOutput(terminalLines(summaryOf(proof.checks, true)));
  } else {
    for (const line of summaryOf(proof.checks, false)) {
      logger.info({}, line);
    }
  }
  const failure = describeFailure(proof.checks);
  if (failure !== undefined) {
    throw new CupelError(failure);
  }
  process.exitCode = 0;
}

function settingsOf(flags: Flags): Omit<VerifyOptions, "log" | "logger"> {
  const { against, format, ignore, throttle, wait, repair, yes } = flags;
  const waitMs = wait === undefined ? undefined : parseDuration(wait);
  if (wait !== undefined && waitMs === undefined) {
    throw new UsageError("--wait takes a duration, such as 500ms, 30s or 2m.");
  }
  if (against === undefined && (repair ?? ignore ?? throttle ?? wait) !== undefined) {
    throw new UsageError("--repair, --ignore, --throttle and --wait go with --against.");
  }
  if (repair && !yes) {
    throw new UsageError(
      "A repair stays in history for good. See the differences without --repair, and then add --yes.",
    );
  }
  const onDifference: VerifyOptions["onDifference"] =
    format === "jsonl" ? (difference) => writeOutput(differenceAsJson(difference)) : undefined;
  return { against, ignore, waitMs, rowsPerSecond: throttle, repairs: repair, onDifference };
}
