import type { Entry, Report } from "./report.js";

/** From the best to the worst. */
export const STATES = [
  "running",
  "starting",
  "finished",
  "paused",
  "stale",
  "waiting",
  "not_deployed",
  "unknown",
  "stopped",
  "down",
  "needs_replay",
  "failed",
] as const;

export type HealthState = (typeof STATES)[number];

export interface Verdict {
  readonly state: HealthState;
  readonly error?: string | undefined;
  readonly remedy?: string | undefined;
}

/** For where the error has brought no remedy of its own. */
const REMEDIES: Partial<Record<HealthState, string>> = {
  paused: "Run `cupel resume` before the source's retention runs out.",
  waiting: "Bring back what it waits for. It then goes on by itself, and nothing is lost.",
  not_deployed: "Start `cupel run`, or check --name, --brokers and --data-dir.",
  unknown: "Upgrade that instance, or see in its log why it cannot write the health topic.",
  stopped: "Start `cupel run`.",
  down: "Start it again, or another instance. If it is running, check that it reaches Kafka and that its clock is right.",
  needs_replay: "Undo the change, or rebuild the flow with `cupel replay`.",
  failed: "Do what the error says. Then run `cupel resume`, or start the instance again.",
};

export function isWell(state: HealthState): boolean {
  return STATES.indexOf(state) < STATES.indexOf("stale");
}

export function worstOf<Judged extends Verdict>(verdicts: readonly Judged[]): Judged | undefined {
  return verdicts.toSorted((left, right) => STATES.indexOf(right.state) - STATES.indexOf(left.state))[0];
}

export function remedyOf({ state, remedy }: Verdict): string | undefined {
  return remedy ?? REMEDIES[state];
}

/** What the last words of an instance mean now that it is gone. */
export function afterTheEnd(entry: Entry, { instance, phase, atMs }: Report, isRebuilt: boolean): Verdict {
  const at = new Date(atMs).toISOString();
  const isLasting = entry.state === "waiting" ? phase === "finished" : !isWell(entry.state);
  if (isLasting && !isRebuilt) {
    return entry;
  }
  if (phase === "finished") {
    return { state: "finished" };
  }
  return phase === "stopped"
    ? { state: "stopped", error: `${instance} was stopped at ${at}, and no other instance has taken over.` }
    : {
        state: "down",
        error: `${instance} has not been heard from since ${at}, and no other instance has taken over.`,
      };
}

/** Names the largest part of a freshness that is over its limit. */
export function whyStale(entry: Entry, freshnessMs: number): Verdict {
  const [state, age] = ["stale" as const, `${Math.round(freshnessMs / 1000)} s`];
  if (entry.connector?.silentMs === freshnessMs) {
    const error = `The connector has sent no heartbeat to ${entry.connector.topic} for ${age}.`;
    return { state, error, remedy: "Check Kafka Connect and the connector's tasks, and restart them." };
  }
  if (entry.waitingMs === freshnessMs) {
    const remedy = "If this does not fall, add instances, or see in the log what holds it up.";
    return { state, error: `Input has been waiting for ${age}.`, remedy };
  }
  if (entry.isBusy && entry.delayMs === freshnessMs) {
    const remedy = "The connector is behind its database, or is taking a snapshot. Check its lag.";
    return { state, error: `Changes arrive ${age} after the source committed them.`, remedy };
  }
  const remedy = "Check that `cupel run --once` is still being started.";
  return { state, error: `It was last up to date ${age} ago.`, remedy };
}
