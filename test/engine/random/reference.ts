import { expect } from "vitest";
import { iso, OPEN_END, type Rig } from "./rig.js";
import { PLACEHOLDER } from "./scenario.js";

// The rules of docs/history.md, computed in one batch with no thought for cost. It shares no code with the engine.

const DELETED = "deleted";

function compare(left: number[], right: number[]) {
  for (let index = 0; index < Math.max(left.length, right.length); index++) {
    const difference = (left[index] ?? Number.NEGATIVE_INFINITY) - (right[index] ?? Number.NEGATIVE_INFINITY);
    if (difference !== 0 && !Number.isNaN(difference)) {
      return difference;
    }
  }
  return 0;
}

const byOrder = (left, right) => compare(left.place, right.place) || compare(left.tie, right.tie);
const samePlace = (left, right) => compare(left.place, right.place) === 0;
const sameRow = (left, right) =>
  ["k", "v", "u", "n"].every((name) => (left?.[name] ?? null) === (right?.[name] ?? null));
const contentOf = (op: string, row) => (op === "U" ? JSON.stringify([row.v, row.u]) : DELETED);

function inArrivalOrder({ records, options }) {
  const highest = new Map();
  const arrived = records.map((record) => {
    highest.set(record.partition, Math.max(highest.get(record.partition) ?? 0, record.atMs));
    const receivedAt = iso(record.load?.timeMs ?? record.atMs);
    const ownTime = record.log?.committedAt ?? (options.hasModified ? record.row?.modified : undefined);
    return {
      ...record,
      receivedAt,
      ownTime,
      arrival: [highest.get(record.partition), record.partition, record.offset],
    };
  });
  return arrived.sort((left, right) => compare(left.arrival, right.arrival));
}

function placeRecords(records, { kind }) {
  const placed = [];
  for (const record of records) {
    const current = placed.toSorted(byOrder).at(-1);
    const originals = placed.filter((other) => !other.isRedelivery);
    const twin = record.log && originals.findLast((other) => isTwin(other, record));
    const continues =
      twin &&
      current.log.position === record.log.position &&
      (current.op === "D"
        ? record.log.code === "c"
        : record.log.before !== null && sameRow(record.log.before, current.row));
    if (twin && !continues) {
      placed.push({ ...record, place: twin.place, tie: [...twin.arrival, ...record.arrival], isRedelivery: true });
    } else if (kind === "debezium-sequenced" && record.op === "D") {
      placed.push({ ...record, place: [originals.at(-1)?.place[0] ?? -1, 1, ...record.arrival], tie: record.arrival });
    } else {
      placed.push({ ...record, place: ownPlace(record, kind), tie: record.arrival });
    }
  }
  return placed.sort(byOrder);
}

function isTwin(left, right) {
  return (
    left.log.position === right.log.position &&
    left.log.code === right.log.code &&
    (left.op === "D" || sameRow(left.row, right.row))
  );
}

function ownPlace(record, kind: string) {
  return kind.endsWith("sequenced") ? [record.row.n] : record.load ? [record.load.timeMs] : record.arrival;
}

function check(records, { onTie }) {
  for (const record of records) {
    record.content = contentOf(record.op, record.row);
    record.passes = record.op === "D" || record.row.v !== "bad";
  }
  for (const record of records) {
    const rivals = records.filter(
      (other) => other.passes && samePlace(other, record) && other.load?.id === record.load?.id,
    );
    record.isValid = record.passes && (onTie === "last" || rivals.every((other) => other.content === record.content));
  }
}

/** Adds a copy, flagged deleted, wherever a truncate or a complete extract finds the key alive. */
function withSweeps(records, sweeps, { kind }) {
  const markers = sweeps.flatMap((sweep) => {
    if (sweep.op === "end") {
      const isDelivered = records.some((record) => record.load.id === sweep.load.id);
      return isDelivered ? [] : [{ ...sweep, ownTime: sweep.receivedAt, place: [sweep.load.timeMs], tie: [] }];
    }
    if (!sweep.log) {
      return [{ ...sweep, place: ownPlace(sweep, kind), tie: sweep.arrival }];
    }
    const last = records.findLast((record) => record.log.position < sweep.log.position);
    return last ? [{ ...sweep, place: [...last.place, Number.MAX_VALUE, sweep.log.position], tie: [] }] : [];
  });
  const all = [];
  for (const item of [...records, ...markers].sort(byOrder)) {
    const latest = all.findLast((record) => record.isValid);
    if (!markers.includes(item)) {
      all.push(item);
    } else if (latest?.op === "U") {
      all.push({ ...item, op: "D", row: latest.row, content: DELETED, isValid: true, isCopy: true });
    }
  }
  return all;
}

function mark(records) {
  const valid = records.filter((record) => record.isValid);
  for (const record of records) {
    const takesCreated = record.isValid && !record.isCopy && samePlace(record, valid[0]);
    record.time = record.ownTime ?? (takesCreated ? record.row.created : undefined) ?? record.receivedAt;
  }
  records.forEach((record, index) => {
    const later = records.slice(index + 1);
    const barrier = later.findIndex((other) => other.isValid && other.content !== record.content);
    const reachable = barrier < 0 ? later : later.slice(0, barrier);
    record.isDuplicate = reachable.some(
      (other) => other.content === record.content && (other.isValid || !record.isValid),
    );
    record.isLatest = record === valid.at(-1);
    const previous = valid[valid.indexOf(record) - 1];
    record.modifiedAt = record.isValid && previous?.content === record.content ? previous.modifiedAt : record.time;
  });
}

function fill(records, { deletes, fillsNulls }) {
  let sent: { u?: string } = {};
  let filled: { v?: string } = {};
  for (const record of records) {
    if (record.op === "D") {
      [sent, filled] = record.isValid && deletes !== "ignore" ? [{}, {}] : [sent, filled];
      continue;
    }
    sent = { ...record.row, u: record.row.u === PLACEHOLDER ? (sent.u ?? null) : record.row.u };
    record.filled = { ...sent, v: record.row.v ?? (fillsNulls ? (filled.v ?? null) : null) };
    filled = record.isValid ? record.filled : filled;
  }
}

function versionsOf(records, options) {
  const { deletes, skipsC, filtersB, tracksU, strategy } = options;
  fill(records, options);
  const isDropped = (record) =>
    !record.isValid || (record.op === "D" ? deletes === "ignore" : skipsC && record.filled.v === "C");
  const isOutside = (record) => record.op === "U" && filtersB && (record.filled.v === null || record.filled.v === "B");
  const kept = records.filter((record) => !isDropped(record));
  if (strategy === "append") {
    return kept
      .filter((record) => !isOutside(record))
      .map((record) => ({ row: record.filled, record, from: record.time }));
  }
  const filledContent = (record) => contentOf(record.op, record.filled);
  const standing = kept.filter((record, index) => {
    const sameAsRest = kept
      .slice(index)
      .every((other) => !samePlace(other, record) || filledContent(other) === filledContent(record));
    const previous = kept[index - 1];
    return (
      sameAsRest && !(previous && samePlace(previous, record) && filledContent(previous) === filledContent(record))
    );
  });
  const changes = standing.filter(
    (record, index) => index === 0 || filledContent(standing[index - 1]) !== filledContent(record),
  );

  const versions = [];
  let boundary = "";
  for (const record of changes) {
    const open = versions.find((version) => version.until === undefined);
    const tracked = record.op === "D" ? DELETED : JSON.stringify([record.filled.v, tracksU && record.filled.u]);
    const opens = record.op === "D" ? deletes === "mark" && open !== undefined : !isOutside(record);
    if (opens && open?.tracked === tracked) {
      Object.assign(open, { row: record.filled, record });
    } else if (opens || open) {
      boundary = record.time > boundary ? record.time : boundary;
      Object.assign(open ?? {}, { until: boundary });
      versions.push(...(opens ? [{ row: record.filled ?? open.row, record, tracked, from: boundary }] : []));
    }
  }
  return strategy === "upsert" ? versions.filter((version) => version.until === undefined) : versions;
}

export function expectedTables(scenario) {
  const { options } = scenario;
  const arrived = inArrivalOrder(scenario);
  const isFirstCopy = (sweep, index, all) =>
    !sweep.log || all.findIndex((other) => other.log.position === sweep.log.position) === index;
  const sweeps = arrived
    .filter(({ op }) => op === "T" || (op === "end" && options.kind === "full"))
    .filter(isFirstCopy);
  const keyed = arrived.filter(({ op }) => op === "U" || op === "D");
  const tables = { bronze: [], silver: [], quarantine: [] };
  for (const key of new Set(keyed.map((record) => record.row.k))) {
    const own = placeRecords(
      keyed.filter((record) => record.row.k === key),
      options,
    );
    check(own, options);
    const records = withSweeps(own, sweeps, options);
    mark(records);
    for (const record of records) {
      const { row, op, isValid, isLatest, isDuplicate, modifiedAt, receivedAt } = record;
      const line = [
        key,
        row.v,
        row.u,
        op === "D",
        isValid ? 0 : 2,
        isLatest,
        isDuplicate,
        modifiedAt,
        truncateSafe(record, receivedAt),
      ];
      tables.bronze.push(line);
      tables.quarantine.push(...(isValid ? [] : [line]));
    }
    for (const { row, record, from, until } of versionsOf(records, options)) {
      const columns = options.strategy === "append" && record.op === "D" ? [] : [row.v, row.u];
      tables.silver.push([
        key,
        ...columns,
        record.op === "D",
        from,
        until ?? OPEN_END,
        record.modifiedAt,
        truncateSafe(record, record.receivedAt),
      ]);
    }
  }
  return asText(tables);
}

/** Of a truncate that is delivered twice, a task keeps whichever copy reaches it first. */
function truncateSafe(record, receivedAt: string) {
  return record.log && record.op === "D" ? null : receivedAt;
}

export async function actualTables(rig: Rig, { options }, topology = rig.topology) {
  const receivedAt = (row) => (options.kind.startsWith("debezium") && row.sys_is_deleted ? null : row.sys_received_at);
  const bronzeLine = (row) => [
    ...[row.k, row.v, row.u, row.sys_is_deleted, row.sys_dq_status],
    ...[row.sys_is_latest_version, row.sys_is_duplicate, row.sys_modified_at, receivedAt(row)],
  ];
  const silverLine = (row) => [
    ...[row.k, ...(options.strategy === "append" && row.sys_is_deleted ? [] : [row.v, row.u]), row.sys_is_deleted],
    ...[row.sys_valid_from, row.sys_valid_until, row.sys_modified_at, receivedAt(row)],
  ];
  return asText({
    bronze: (await rig.rows("bronze", topology)).map(bronzeLine),
    silver: (await rig.rows("silver", topology)).map(silverLine),
    quarantine: (await rig.rows("quarantine", topology)).map(bronzeLine),
  });
}

function asText(tables) {
  return Object.fromEntries(
    Object.entries(tables).map(([name, lines]) => [name, lines.map((line) => JSON.stringify(line)).sort()]),
  );
}

export async function expectReferenceTables(rig: Rig, scenario, topology = rig.topology) {
  const label = `seed ${scenario.seed}: ${JSON.stringify(scenario.options)}`;
  expect(await actualTables(rig, scenario, topology), label).toEqual(expectedTables(scenario));
}

/** Cuts the input into deliveries, in which the partitions advance at different speeds. */
export function deliveriesOf({ records, partitions }, random, count: number) {
  const queues = Array.from({ length: partitions }, (_, partition) =>
    records.filter((record) => record.partition === partition),
  );
  return Array.from({ length: count }, (_, index) =>
    queues.flatMap((queue) =>
      queue.splice(
        0,
        index === count - 1 ? queue.length : random.below(Math.ceil((2 * queue.length) / (count - index)) + 1),
      ),
    ),
  );
}
