import { expect } from "vitest";
import { messageOf, rowAsRead } from "./records.js";
import { byArrival, byPlace, passesOwnChecks, placeRecords } from "./reference.js";
import { ReferenceColumns, recompute } from "./reference-tables.js";

/** What a flow has been sent, and what the commands have done to each record. The tables are a function of it. */
export class Ledger {
  /** A record has `rules` once it has been read: those that it was last checked under. */
  records = [];
  /** All rules since the tables were last built from nothing. Today's are the last. */
  revisions = [];
  /** The upserts that have ever passed their own checks. Their columns stay when they do not. */
  private passed = new Set();
  /** Of a truncate that is delivered twice, the first to arrive counts. */
  private countingCopy = (copies, _k: string) => copies[0];
  private readonly partitions = new Map();

  constructor(
    readonly options,
    rules,
  ) {
    this.revisions.push(rules);
  }

  get rules() {
    return this.revisions.at(-1);
  }

  send(records) {
    for (const record of records) {
      const { source, partition, load, atMs } = record;
      const name = `${source}-${partition}`;
      const { offset = 0, highestMs = 0 } = this.partitions.get(name) ?? {};
      const isInFile = this.options.kind === "files";
      const timeMs = isInFile ? 0 : Math.max(highestMs, atMs);
      this.partitions.set(name, { offset: offset + 1, highestMs: timeMs });
      const id = isInFile ? this.nextIdInFile(load) : `${name}-${offset}`;
      const receivedAtMs = load?.timeMs ?? atMs;
      const arrival = [timeMs, source, this.isScattered(record) ? record.log.position : 0, partition, offset];
      this.records.push({ ...record, row: rowAsRead(record), id, receivedAtMs, arrival });
    }
  }

  /** Returns the records that had not been read before. */
  read() {
    const unread = this.records.filter((record) => record.rules === undefined);
    this.check(unread);
    return unread;
  }

  /** A record whose row stays as it was still counts for the columns. */
  check(records, hasStayed = (_record) => false) {
    for (const record of records) {
      if (record.op === "U" && !record.isErased && passesOwnChecks({ ...record, rules: this.rules }, this.options)) {
        this.passed.add(record);
      }
      record.rules = hasStayed(record) ? record.rules : this.rules;
    }
  }

  forget(k: string) {
    for (const record of this.records.filter(({ row }) => row?.k === k)) {
      record.isErased = true;
    }
  }

  /** The ledger of a flow that has been sent the same, and has read nothing yet. */
  replayed() {
    const copy = new Ledger(this.options, this.rules);
    copy.records = this.records.map((record) => ({ ...record, rules: undefined, isTooLate: false }));
    for (const [name, position] of this.partitions) {
      copy.partitions.set(name, position);
    }
    return copy;
  }

  columns() {
    return new ReferenceColumns([...this.passed], this.options);
  }

  /** The columns that silver has now and that no further record can take away. */
  lastingColumns() {
    const { expands, shrinks } = this.options;
    return expands && !shrinks ? this.columns().ofSilver(this.rules) : [];
  }

  /** Whether the columns can depend on the key's records that are still unread. */
  mayChangeColumns(k: string) {
    const { expands, shrinks } = this.options;
    const unread = this.records.filter(({ row, rules }) => row?.k === k && rules === undefined);
    const { all } = this.columns();
    return !expands || shrinks || unread.some(({ row }) => Object.keys(row).some((name) => !all.includes(name)));
  }

  /** Whether each key's history has all of its database's changes in their order, so that none can seem missed. */
  hasLogsInOrder() {
    const { messageKey, partitions, isSequenced } = this.options;
    const sharesPartition = messageKey === "flow" || partitions.every((count) => count === 1);
    return sharesPartition && !isSequenced && !this.records.some(({ isErased, isTooLate }) => isErased || isTooLate);
  }

  tables() {
    return recompute(this.records, this.columns(), this.options, this.countingCopy);
  }

  /**
   * Whether a record is too late can depend on how far other partitions have got, so the engine's word is taken for
   * it. With a single partition it is held to the rule.
   */
  noteTooLate(ids: Set<string>, justRead) {
    for (const record of this.records) {
      record.isTooLate = ids.has(record.id);
    }
    const { partitions, lateWindowMs } = this.options;
    if (lateWindowMs === undefined) {
      expect([...ids], "too late, with no window").toEqual([]);
    } else if (partitions.length === 1 && partitions[0] === 1) {
      for (const record of justRead.filter(({ op, isErased }) => (op === "U" || op === "D") && !isErased)) {
        this.expectLatenessByRule(record);
      }
    }
  }

  /** Once the engine has said that a sweep came after its place was pruned, bronze tells which keys it reached. */
  noteMissedSweeps(bronze) {
    const isCopyOf = (sweep, { sys_record_id: id, sys_received_at: at }) =>
      sweep.load ? id.includes("-end-") && Date.parse(at) === sweep.load.timeMs : id.startsWith(`${sweep.id}-`);
    this.countingCopy = (copies, k) => copies.find((copy) => bronze.some((row) => row.k === k && isCopyOf(copy, row)));
  }

  /** Within a millisecond, such changes go by their position. */
  private isScattered(record) {
    const isChange = record.log !== undefined && record.op !== "T";
    return isChange && this.options.partitions[record.source] > 1 && messageOf(record, this.options).key === null;
  }

  private expectLatenessByRule(record) {
    const sofar = this.records.filter((other) => byArrival(other, record) <= 0);
    const isHeld = ({ op, row, isErased, isTooLate }) =>
      (op === "U" || op === "D") && row.k === record.row.k && !isErased && !isTooLate;
    const placed = placeRecords([...sofar.slice(0, -1).filter(isHeld), record], this.options);
    const later = placed.filter((other) => byPlace(other, placed.at(-1)) > 0);
    // A change at a position that pruned records have reached cannot be told from a redelivery of one of them.
    const reaching = placed.slice(0, -1).filter(({ log }) => log !== undefined && log.position >= record.log.position);
    const earliestMs = (records) => Math.min(...records.map(({ receivedAtMs }) => receivedAtMs));
    // Pruning goes by the newest time that has been received, so a record from before that may find its place gone.
    const newestMs = Math.max(...sofar.map(({ receivedAtMs }) => receivedAtMs));
    if (record.receivedAtMs - earliestMs(later) > this.rules.lateWindowMs) {
      expect(record.isTooLate, `${record.id} is too late`).toBe(true);
    } else if (newestMs - earliestMs([...later, ...reaching]) <= this.options.lateWindowMs) {
      expect(record.isTooLate, `${record.id} is too late`).toBe(false);
    }
  }

  private nextIdInFile(load) {
    const number = new Set([...this.records.map((record) => record.load.id), load.id]).size;
    const headerLines = 1;
    return `0-f${number}-${headerLines + this.records.filter((record) => record.load.id === load.id).length + 1}`;
  }
}
