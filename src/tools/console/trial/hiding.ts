// A trial applies each version's own row filters and `protect`. Where these are not the ones in force, or the version
// gets round them, its rows are only counted.

import { isDeepStrictEqual } from "node:util";
import type { Control } from "../../../engine/control/control.js";
import { tablesOf } from "../../../engine/tables/resolve.js";
import { rowFilterOf } from "../../../engine/tables/row-filter.js";
import type { Flow, FlowSource } from "../../../flow/topology/plan.js";
import { resolveLocation } from "../../../formats/storage/locations.js";
import type { RowChange } from "../../catalog/row-diff.js";
import { flowIn, type TrialPlan } from "./plan.js";
import { isOwnInput } from "./reach.js";

export interface Hiding {
  /** The rows with these changes are only counted. */
  readonly changes: readonly RowChange["change"][];
  readonly reason: string;
}

const ALL_ROWS: Hiding = {
  changes: ["added", "removed", "changed"],
  reason: "The rows are only counted, since they could show what a row filter, `protect` or an erasure hides here.",
};
const ADDED_ROWS: Hiding = {
  changes: ["added"],
  reason: "Added rows are only counted, since this version could change the values that a row filter goes by.",
};

/** Settings that choose a source's records. Any other may put a value under another column's name. */
const CHOOSING: ReadonlySet<string> = new Set<keyof FlowSource>([
  "name",
  "topic",
  "remoteTopic",
  "cluster",
  "files",
  "delta",
  "where",
  "once",
  "start",
  "extract",
  "snapshots",
  "min_extract_ratio",
  "dated_names",
]);

export function hidingOf(plan: TrialPlan, control: Control): Hiding | undefined {
  const { version, served, before, after, tried } = plan;
  if (version.kind === "step") {
    // A step may read any flow's tables.
    const isLoosened = [before, after].some(({ flows }) =>
      flows.some((flow) => inForce(plan, flow).some((other) => !keepsFilters(flow, other))),
    );
    return isLoosened ? ALL_ROWS : undefined;
  }
  const isLoosened = (flow: Flow): boolean =>
    inForce(plan, flow).some((other) => !keepsFilters(flow, other) || !keepsProtection(plan, flow, other));
  const run = [...tried, ...tried.flatMap(({ name }) => flowIn(before, name) ?? [])];
  if (run.some(isLoosened) || tried.some((flow) => readsRoundOthers(plan, control, flow))) {
    return ALL_ROWS;
  }
  const pairs = tried.flatMap((flow): [Flow, Flow][] => {
    const former = flowIn(before, flow.name) ?? flowIn(served, flow.name);
    return former === undefined ? [] : [[flow, former]];
  });
  // An erasure knows its records by their key, which another reading of the source may compute differently.
  const hasErasures = ({ name }: Flow): boolean => control.forgottenOf(name).all.length > 0;
  if (pairs.some(([flow, former]) => hasErasures(flow) && !readsAlike(plan, flow, former))) {
    return ALL_ROWS;
  }
  const reshaped = pairs.filter(([flow, former]) => hasFilters(former) && !keepsValues(plan, flow, former));
  if (reshaped.length === 0) {
    return undefined;
  }
  return reshaped.every(([flow, former]) => keepsRecords(flow, former)) ? ADDED_ROWS : ALL_ROWS;
}

function inForce({ served, before }: TrialPlan, { name }: Flow): Flow[] {
  return [served, before].flatMap((topology) => flowIn(topology, name) ?? []);
}

function hasFilters(flow: Flow): boolean {
  return tablesOf(flow).some((table) => rowFilterOf(table) !== undefined);
}

function keepsFilters(tried: Flow, former: Flow): boolean {
  const filters = new Map(tablesOf(former).map((table) => [table.name, rowFilterOf(table)]));
  return tablesOf(tried).every((table) => {
    const filter = filters.get(table.name);
    return filters.has(table.name) ? filter === undefined || filter === rowFilterOf(table) : !hasFilters(former);
  });
}

function keepsProtection(plan: TrialPlan, tried: Flow, former: Flow): boolean {
  const [before, after] = [protectedIn(former), protectedIn(tried)];
  // A new `keep` makes an exception to another entry.
  const addsException = [...after].some((entry) => entry.startsWith("keep ") && !before.has(entry));
  const hasAll = [...before].every((entry) => after.has(entry));
  return before.size === 0 || (hasAll && !addsException && readsAlike(plan, tried, former));
}

function protectedIn({ protection }: Flow): Set<string> {
  return new Set(protection?.columns.map(({ method, column }) => `${method} ${column}`));
}

/** True if a filter finds the same values in a row of either flow. */
function keepsValues(plan: TrialPlan, tried: Flow, former: Flow): boolean {
  const shapingOf = ({ silver, columns }: Flow): string => {
    const system = [...columns.bronze, ...columns.silver].filter(({ role }) => role !== "spec_version");
    return JSON.stringify([silver.map(({ select, transform }) => [select, transform]), system]);
  };
  return shapingOf(tried) === shapingOf(former) && readsAlike(plan, tried, former);
}

/** True if the flows differ only in how a row is shaped. Otherwise a visible row may change into a hidden record. */
function keepsRecords(tried: Flow, former: Flow): boolean {
  const unshaped = (flow: Flow): object => {
    const silver = flow.silver.map((table) => ({ ...table, select: null, transform: null }));
    return { ...flow, silver, columns: null, sinks: null, specVersion: null };
  };
  return isDeepStrictEqual(unshaped(tried), unshaped(former));
}

/** True if the input that both flows read comes to the same columns in each. */
function readsAlike(plan: TrialPlan, tried: Flow, former: Flow): boolean {
  const readingOf = (source: FlowSource): string =>
    JSON.stringify(Object.entries(source).filter(([setting]) => !CHOOSING.has(setting)));
  if (!isDeepStrictEqual(tried.renames, former.renames)) {
    return false;
  }
  return tried.sources.every((source) => {
    const shared = former.sources.filter((other) => mayOverlap(plan, source, other));
    return shared.length === 0 || shared.some((other) => readingOf(other) === readingOf(source));
  });
}

/** True if a new source gives the flow records that another flow hides. */
function readsRoundOthers(plan: TrialPlan, control: Control, flow: Flow): boolean {
  const others = [...plan.served.flows, ...plan.before.flows].filter(({ name }) => name !== flow.name);
  const isHiddenBy = (other: Flow, source: FlowSource): boolean => {
    const table = tablesOf(other).find(({ topic }) => topic === source.topic);
    if (table !== undefined) {
      return rowFilterOf(table) !== undefined;
    }
    // Its state and its replays have topics with its name.
    const isItsTopic = source.topic?.includes(`.${other.name}.`) ?? false;
    const isShared = isItsTopic || other.sources.some((own) => mayOverlap(plan, source, own));
    const hasErasures = control.forgottenOf(other.name).all.length > 0;
    return isShared && (hasFilters(other) || hasErasures || !keepsProtection(plan, flow, other));
  };
  const added = flow.sources.filter((source) => !isOwnInput(plan, flow, source));
  return added.some((source) => others.some((other) => isHiddenBy(other, source)));
}

/** Two globs are told apart only by what comes before their first wildcards. */
function mayOverlap({ served }: TrialPlan, left: FlowSource, right: FlowSource): boolean {
  if (left.files === undefined || right.files === undefined) {
    return (left.remoteTopic ?? left.topic) === (right.remoteTopic ?? right.topic);
  }
  const startOf = (glob: string): string => resolveLocation(served.baseDir, glob).replace(/[*?[{(!@+].*/s, "");
  const [one, other] = [startOf(left.files), startOf(right.files)];
  return one.startsWith(other) || other.startsWith(one);
}
