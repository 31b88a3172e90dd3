import type { FlowHealth, Health, SinkHealth } from "../../../engine/health/assess.js";
import type { LastVerification } from "../../../engine/health/verifications.js";
import type { TaskStatus } from "../../../engine/operations/status.js";
import { sumOf } from "../../../values/collections.js";
import { counted } from "../../printers/counts.js";
import type { Concern } from "../api/flows.js";

/** Why someone should look at a flow, faults first. */
export function concernsOf(health: FlowHealth, tasks: readonly TaskStatus[]): Concern[] {
  const all = [
    ...(health.isWell ? [] : [unwell("state", "", health)]),
    ...health.sinks.flatMap((sink) => ofSink(sink, health)),
    ...(health.verifications ?? []).flatMap(ofVerification),
    ...tasks.flatMap(ofLostTopic),
    ...ofMissingKeys(missingKeysOf(tasks)),
    ...[...new Set(tasks.flatMap(({ doubts = [] }) => doubts))].map(ofDoubt),
  ];
  return all.toSorted((left, right) => Number(right.severity === "fault") - Number(left.severity === "fault"));
}

export function missingKeysOf(tasks: readonly TaskStatus[]): number {
  return sumOf(tasks, ({ missingKeys = 0 }) => missingKeys);
}

function unwell(about: Concern["about"], prefix: string, { state, error, remedy }: Health): Concern {
  return { severity: "fault", about, label: prefix + state.replace("_", " "), cause: error ?? "", remedy };
}

function ofSink(sink: SinkHealth, flow: Health): Concern[] {
  const concerns: Concern[] = [];
  // A sink that only shares its flow's fate is no second thing to mend.
  if (!sink.isWell && (sink.state !== flow.state || sink.error !== flow.error)) {
    concerns.push(unwell("sink", `sink ${sink.sink}: `, sink));
  }
  if (sink.rejectedRows) {
    concerns.push({
      severity: "warning",
      about: "sink",
      label: `sink ${sink.sink}: ${counted(sink.rejectedRows, "row")} rejected`,
      cause: "The sink keeps aside the rows that its destination cannot hold, so the copy lacks them.",
      remedy: "`cupel verify` lists them.",
    });
  }
  return concerns;
}

function ofVerification({ against, verdict, differences, atMs }: LastVerification): Concern[] {
  if (verdict === "equal") {
    return [];
  }
  const how = against === null ? "without a source" : `against ${against}`;
  const check = `The last \`cupel verify\` ${how}, at ${new Date(atMs).toISOString()},`;
  const isDifferent = verdict === "different";
  return [
    {
      severity: isDifferent ? "fault" : "warning",
      about: "rows",
      label: isDifferent ? `verify: ${counted(differences, "difference")}` : "verify: not verified",
      cause: `${check} ${isDifferent ? `found ${counted(differences, "difference")}` : "came to no verdict"}.`,
      remedy: `Run it again to see ${isDifferent ? "the rows" : "why"}.`,
    },
  ];
}

function ofLostTopic({ lostTopic }: TaskStatus): Concern[] {
  const concern: Concern = {
    severity: "fault",
    about: "rows",
    label: "topic lost",
    cause: `The flow's own topic ${lostTopic} is missing.`,
    remedy: "Rebuild the flow from bronze with `cupel replay`.",
  };
  return lostTopic === undefined ? [] : [concern];
}

function ofMissingKeys(count: number): Concern[] {
  const concern: Concern = {
    severity: "warning",
    about: "rows",
    label: `${counted(count, "key")} not in the snapshot`,
    cause: "Silver has current rows that the source's last snapshot lacked. Their deletes may have been missed.",
    remedy: "Unless the snapshot was filtered, set `snapshots: full` on the source.",
  };
  return count === 0 ? [] : [concern];
}

function ofDoubt(doubt: string): Concern {
  return { severity: "warning", about: "rows", label: "doubtful file", cause: `The last file ${doubt}.`, remedy: null };
}
