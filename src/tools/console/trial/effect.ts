import { Control } from "../../../engine/control/control.js";
import { withoutKeys } from "../../../engine/health/without-keys.js";
import { CupelError, RetriableError, rethrowUnless } from "../../../errors.js";
import type { Log } from "../../../log/log.js";
import { type Logger, silentLogger } from "../../../logger.js";
import { type Definition, readDefinition } from "../../catalog/definition.js";
import { diffVersions, type VersionDiff } from "../../catalog/diff.js";
import type { VersionId } from "../../catalog/entry.js";
import type { Ledger, Version } from "../../catalog/ledger.js";
import { labelOf } from "../../catalog/select.js";
import type { Effect } from "../api/catalog.js";
import type { LiveTopology } from "../live-topology.js";
import type { Origin } from "../origin.js";
import { type Comparison, compareApart } from "./apart.js";
import { hidingOf } from "./hiding.js";
import { flowIn, planTrial, runTogether, type TrialPlan } from "./plan.js";
import { unapprovedActs } from "./reach.js";
import { changedTables } from "./rows.js";
import { newVariables } from "./written-reach.js";

const NO_FILE = "The console cannot read the topology's file, which it needs in order to try a version.";
const OVERTAKEN = "The catalog has changed since this page was fetched, so nothing was run. Look at it again.";

/** A reviewer's word that a version may be tried, with all that nobody has approved in it. */
export interface TrialRequest {
  /** Of the catalog that the reviewer saw. */
  readonly sequence: number;
  readonly period: string | undefined;
  readonly signal: AbortSignal;
}

export interface Review {
  readonly log: Log;
  readonly live: LiveTopology;
  readonly logger: Logger;
  readonly takesRequests: boolean;
  readonly ledger: Ledger;
  readonly version: Version;
  readonly request: TrialRequest | undefined;
}

/** What `cupel catalog diff` finds for a staged version, as far as the console may run and show it. */
export async function effectOf(review: Review): Promise<Effect> {
  const { live, ledger, version, request, takesRequests } = review;
  const { origin } = live;
  const command = commandFor(origin, [version, ...runTogether(ledger, version)]);
  const untried: Effect = {
    replay: undefined,
    notes: [],
    trial: undefined,
    withheld: undefined,
    unapproved: [],
    takesRequests,
    command,
  };
  // A fault's text may quote the file, and so a password.
  const definition = origin && (await orFault(readDefinition(origin.file, origin.options)));
  if (origin === undefined || definition === undefined || definition instanceof CupelError) {
    return { ...untried, withheld: NO_FILE };
  }
  const isOvertaken = request !== undefined && request.sequence !== ledger.sequence;
  const found = await orFault(tryVersion(isOvertaken ? { ...review, request: undefined } : review, origin, definition));
  const effect = { ...untried, ...(found instanceof CupelError ? { withheld: found.message } : found) };
  return isOvertaken ? { ...effect, withheld: effect.withheld ?? OVERTAKEN } : effect;
}

async function tryVersion(review: Review, origin: Origin, definition: Definition): Promise<Partial<Effect>> {
  const { live, ledger, version, request } = review;
  const together = runTogether(ledger, version);
  const variables = new Set([version, ...together].flatMap((one) => newVariables(ledger, one)));
  const reads = [...variables].map((name) => `read the variable \`${name}\``);
  if (reads.length > 0 && request === undefined) {
    const unapproved = [...reads, "run any new code that it has, and read any new source"];
    return { unapproved, notes: [...togetherNotes(together), ...unknownReplayNotes(version)] };
  }

  const plan = await planTrial(definition, ledger, version, live.current);
  const diff = async (records?: number): Promise<VersionDiff> => {
    const diffs = await diffVersions(definition, ledger, [version], { records }, silentLogger, plan.companions);
    return diffs[0] as VersionDiff;
  };
  const bare = await diff(0);
  const effect = {
    replay: bare.replay,
    notes: [...togetherNotes(plan.companions), ...bare.notes],
    unapproved: version.spec === null ? [] : [...new Set([...reads, ...unapprovedActs(ledger, plan)])],
    command: commandFor(origin, [version, ...plan.companions]),
  };
  if (version.spec === null || (effect.unapproved.length > 0 && request === undefined)) {
    return effect;
  }
  const whole = await orFault(request === undefined ? diff() : compareOnRequest(review, request, origin, plan));
  // A failure of the trial may name a row that a filter hides.
  if (whole instanceof CupelError) {
    return { ...effect, withheld: withoutKeys(whole.message) };
  }
  const notes = whole.notes.filter((note) => !bare.notes.includes(note)).map(withoutKeys);
  return { ...effect, ...(await shownOf(review, plan, { ...whole, notes })) };
}

function compareOnRequest(
  { logger, ledger }: Review,
  { period, signal }: TrialRequest,
  origin: Origin,
  plan: TrialPlan,
): Promise<Comparison> {
  const idOf = ({ kind, name, version }: Version): VersionId => ({ kind, name, version });
  const [version, companions] = [idOf(plan.version), plan.companions.map(idOf)];
  logger.info({}, `A viewer has asked for a trial of ${labelOf(version)}, which nobody has approved.`);
  return compareApart({ origin, sequence: ledger.sequence, version, companions, period }, signal);
}

async function shownOf(
  { log }: Review,
  plan: TrialPlan,
  { records, rows, notes }: Comparison,
): Promise<Pick<Effect, "trial" | "withheld">> {
  if (rows === undefined) {
    return { trial: undefined, withheld: notes.join("\n") };
  }
  const { version, served, before, after } = plan;
  const hiding = hidingOf(plan, await Control.read(log, served.name));
  const flows = version.kind === "flow" ? [before, after].flatMap((one) => flowIn(one, version.name) ?? []) : [];
  return {
    trial: { records, tables: changedTables(rows, flows, hiding), notes },
    withheld: rows.some(({ change }) => hiding?.changes.includes(change)) ? hiding?.reason : undefined,
  };
}

function togetherNotes(companions: readonly Version[]): string[] {
  const names = companions.map(labelOf).join(", ");
  return companions.length === 0 ? [] : [`It is tried together with what else waits for review: ${names}.`];
}

function unknownReplayNotes({ kind }: Version): string[] {
  return kind === "flow" ? ["Whether it needs a replay is known only once its variables are read."] : [];
}

function commandFor(origin: Origin | undefined, versions: readonly Version[]): string {
  const env = origin?.options.env === undefined ? [] : ["--env", origin.options.env];
  return ["cupel catalog diff", origin?.file ?? "TOPOLOGY", ...versions.map(labelOf), ...env].join(" ");
}

/** A fault of the version is a result to show. An outage is not. */
async function orFault<Result>(work: Promise<Result>): Promise<Result | CupelError> {
  try {
    return await work;
  } catch (error) {
    rethrowUnless(error, CupelError);
    if (error instanceof RetriableError) {
      throw error;
    }
    return error;
  }
}
