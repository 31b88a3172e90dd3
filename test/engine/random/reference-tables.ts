import {
  byArrival,
  contentOf,
  DELETED,
  isOutside,
  isSkipped,
  NOT_CONTENT,
  samePlace,
  timelineOf,
  valuesOf,
} from "./reference.js";
import { iso, OPEN_END } from "./rig.js";
import { FILTERS, SHAPES } from "./rules.js";
import { groupsOf } from "./scenario.js";

const namesIn = (records): string[] => [...new Set<string>(records.flatMap(({ row }) => Object.keys(row)))];

/** The flow's source columns, from the upserts that have passed their own checks. */
export class ReferenceColumns {
  readonly all: string[];
  private readonly initial: string[];
  private readonly vanished: string[];

  constructor(
    passed,
    private readonly options,
  ) {
    const arrived = passed.toSorted(byArrival);
    const [first] = arrived;
    this.all = namesIn(arrived);
    this.initial = namesIn(
      arrived.filter((record) => (first.load ? record.load.id === first.load.id : record === first)),
    );
    const newest = groupsOf(arrived, ({ source }) => source).map((ofSource) =>
      ofSource.toSorted((left, right) => (left.load?.timeMs ?? 0) - (right.load?.timeMs ?? 0)).at(-1),
    );
    const isTold = options.shrinks && (options.hasSchemas || options.kind === "files");
    this.vanished = isTold ? this.all.filter((name) => !namesIn(newest).includes(name)) : [];
  }

  /** What silver makes of a filled row. */
  project(row, rules) {
    const letIn = Object.entries(row).filter(([name]) => this.isLetIn(name, rules));
    return SHAPES[rules.shape].project(Object.fromEntries(letIn));
  }

  /** The columns of a silver table that has only ever had these rules. */
  ofSilver(rules) {
    return Object.keys(this.project(Object.fromEntries(["k", ...this.all].map((name) => [name, null])), rules));
  }

  /** Today's rules hide a source column also in older rows, unless their `select` lists its columns. */
  isShown(name: string, rules) {
    const isHidden = this.all.includes(name) && (this.vanished.includes(name) || !this.isLetIn(name, rules));
    return !isHidden || SHAPES[rules.shape].settings.select?.includes("*") === false;
  }

  private isLetIn(name: string, rules) {
    const named = ["k", ...SHAPES[rules.shape].names, ...FILTERS[rules.filter].names, ...(rules.skipsC ? ["v"] : [])];
    return this.options.expands || this.initial.includes(name) || named.includes(name);
  }
}

function versionsOf(records, columns: ReferenceColumns, { deletes, tracksU, strategy }) {
  const isDropped = (record) =>
    !record.isValid || (record.op === "D" ? deletes === "ignore" : isSkipped(record.filled, record.rules));
  const isInside = (record) => record.op === "D" || !isOutside(record.filled, record.rules);
  const rowOf = (record) => (record.op === "D" ? undefined : columns.project(record.filled, record.rules));
  const kept = records.filter((record) => !isDropped(record));
  if (strategy === "append") {
    return kept.filter(isInside).map((record) => ({ row: rowOf(record), record, from: record.time }));
  }
  const filledContent = (record) => contentOf(record.op, record.filled);
  const standing = kept.filter((record, index) => {
    const isAlike = (other) => filledContent(other) === filledContent(record);
    const isSameAsRest = kept.slice(index).every((other) => !samePlace(other, record) || isAlike(other));
    const previous = kept[index - 1];
    return isSameAsRest && !(previous && samePlace(previous, record) && isAlike(previous));
  });
  const changes = standing.filter(
    (record, index) => index === 0 || filledContent(standing[index - 1]) !== filledContent(record),
  );

  const versions = [];
  let boundary = "";
  for (const record of changes) {
    const open = versions.find((version) => version.until === undefined);
    const row = rowOf(record);
    const tracked = row === undefined ? DELETED : valuesOf(row, tracksU ? NOT_CONTENT : [...NOT_CONTENT, "u"]);
    const opens = record.op === "D" ? deletes === "mark" && open !== undefined : isInside(record);
    if (opens && open?.tracked === tracked) {
      Object.assign(open, { row, record });
    } else if (opens || open) {
      boundary = record.time > boundary ? record.time : boundary;
      Object.assign(open ?? {}, { until: boundary });
      versions.push(...(opens ? [{ row: row ?? open.row, record, tracked, from: boundary }] : []));
    }
  }
  return strategy === "upsert" ? versions.filter((version) => version.until === undefined) : versions;
}

/** The truncates and complete extracts, each as the list of its deliveries. */
function sweepsIn(arrived, { isFull }) {
  const truncates = arrived.filter(({ op }) => op === "T");
  const copies = groupsOf(truncates, ({ id, source, log }) => (log ? `${source} ${log.position}` : id));
  const isComplete = ({ load, total }) =>
    arrived.filter((it) => it.op === "U" && it.load.id === load.id).length === total;
  const ends = arrived.filter((record) => isFull && record.op === "end" && record.total > 0 && isComplete(record));
  return [...copies, ...ends.map((end) => [end])];
}

function systemColumns(record, codes: string[]) {
  return {
    sys_is_deleted: record.op === "D",
    sys_dq_status: record.isValid ? Math.min(codes.length, 1) : 2,
    sys_dq_messages: codes.toSorted(),
    sys_modified_at: record.modifiedAt,
    sys_received_at: iso(record.receivedAtMs),
  };
}

const codesOf = ({ findings }) => findings.map(({ name }) => name);

function bronzeRow(record) {
  return {
    ...record.row,
    ...systemColumns(record, codesOf(record)),
    sys_record_id: record.isCopy && record.load ? "end" : record.id,
    sys_is_latest_version: record.isLatest,
    sys_is_duplicate: record.isDuplicate,
  };
}

/** Under `append`, the spec says nothing of a delete's columns but its key. */
function silverRow({ row, record, from, until }) {
  return {
    ...(row ?? { k: record.row.k }),
    ...systemColumns(record, [...codesOf(record), ...(record.lacksValue ? ["value_unavailable"] : [])]),
    sys_valid_from: from,
    sys_valid_until: until ?? OPEN_END,
  };
}

/** `countingCopy` picks the delivery of a sweep that counts for a key. A silver row lacks what its record lacked. */
export function recompute(records, columns: ReferenceColumns, options, countingCopy) {
  const arrived = records.toSorted(byArrival);
  const sweeps = sweepsIn(arrived, options);
  const remaining = arrived.filter((record) => !record.isErased);
  const keyed = remaining.filter(({ op, isTooLate }) => (op === "U" || op === "D") && !isTooLate);
  const timelines = groupsOf(keyed, ({ row }) => row.k).map((own) =>
    timelineOf(
      own,
      sweeps.flatMap((copies) => countingCopy(copies, own[0].row.k) ?? []),
      options,
    ),
  );
  const isQuarantined = ({ findings }) => findings.some(({ severity }) => severity !== "warning");
  const keptOut = remaining.filter(({ op, isTooLate }) => op === "refused" || isTooLate);
  return {
    bronze: timelines.flat().map(bronzeRow),
    silver: timelines.flatMap((timeline) => versionsOf(timeline, columns, options)).map(silverRow),
    quarantine: [
      ...timelines.flat().filter(isQuarantined).map(bronzeRow),
      ...keptOut.map(({ id, code = "too_late" }) => ({ sys_record_id: id, sys_dq_messages: [code] })),
    ],
  };
}
