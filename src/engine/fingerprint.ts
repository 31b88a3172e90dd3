import { tieRuleOf } from "../flow/records/content.js";
import type { Flow } from "../flow/topology/plan.js";

type Fingerprint = Readonly<Record<string, string>>;

/** The settings that stored state depends on. Whatever is not here may change between runs. */
export function fingerprintOf(flow: Flow): Fingerprint {
  const settings: Record<string, unknown> = {
    key: flow.key,
    sequence_by: flow.sequence_by,
    modified_at: flow.modified_at,
    created_at: flow.created_at,
    change_type: flow.change_type,
    on_tie: tieRuleOf(flow),
    "hash.columns": flow.hash.columns?.toSorted(),
    "output.format": flow.output.format,
    "topics.bronze": flow.topics.bronze,
    "topics.quarantine": flow.topics.quarantine,
    "silver tables": flow.silver.map(({ name }) => name),
  };
  for (const { name, topic, strategy, deletes, track, track_except, ignore_null_updates } of flow.silver) {
    const ofTable = {
      topic,
      strategy,
      deletes,
      track: track?.toSorted(),
      track_except: track_except?.toSorted(),
      ignore_null_updates,
    };
    for (const [setting, value] of Object.entries(ofTable)) {
      settings[`${name}.${setting}`] = value;
    }
  }
  // Records name their source by its position in the list, so sources can only be added, at the end.
  flow.sources.forEach(({ topic, envelope, extract, dated_names, load_id, kafka_columns, once }, index) => {
    const ofSource = { topic: topic ?? "(files)", envelope, extract, dated_names, load_id, kafka_columns, once };
    for (const [setting, value] of Object.entries(ofSource)) {
      settings[`source[${index}].${setting}`] = value;
    }
  });
  return Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, JSON.stringify(value ?? null)]));
}

/** True if the dates in the names of a source's loads give its records their order. */
export function ordersByDate(fingerprint: Fingerprint, source: number): boolean {
  const setting = (name: string): unknown => JSON.parse(fingerprint[name] ?? "null");
  const isPlain = setting(`source[${source}].envelope`) === "none" && setting("change_type") === null;
  const placesByLoad = setting("sequence_by") === null && (isPlain || setting(`source[${source}].extract`) === "full");
  return placesByLoad && setting(`source[${source}].dated_names`) === true;
}

/** One line for each setting that the stored state does not fit. */
export function misfits(stored: Fingerprint, wanted: Fingerprint): string[] {
  const shown = (json: string | undefined): string => (json === undefined || json === "null" ? "not set" : json);
  return Object.entries(stored)
    .filter(([name, json]) => json !== (wanted[name] ?? "null"))
    .map(([name, json]) => `${name} was ${shown(json)} and is now ${shown(wanted[name])}`);
}
