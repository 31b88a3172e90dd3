import { CorruptedError } from "../errors.js";
import { type Entry, type EntryKind, orderOf, type Placing } from "../history/entry.js";
import { logPosition } from "../history/redelivery.js";
import type { SilverSummary, Step, ValidRecord, Version } from "../history/timeline.js";
import { type Finding, NO_FINDINGS } from "../values/finding.js";
import type { StoredRow } from "../values/stored-row.js";
import { decodeOrigin, encodeOrigin } from "./origin-codec.js";

// A step is a list of fields. JSON and sortable text hold no control characters, so one can separate them. Most
// fields repeat another, such as a version's start and its record's time, and are then left empty.
const SEPARATOR = "\x1f";
const DIGIT_ZERO = 0x30;
const NOTHING = "-";
const NEW_ENTRY = "+";
const KINDS: readonly EntryKind[] = ["upsert", "delete", "truncate", "absence", "vacant"];
const PLACINGS: readonly Placing[] = ["own", "arrival", "follows"];

/** Encodes a step. Its rows are stored beside it, and `slotOf` says where. */
export function encodeStep(step: Step, slotOf: (row: StoredRow) => number): string {
  return new StepWriter(slotOf).write(step);
}

export function decodeStep(text: string, rows: readonly StoredRow[]): Step {
  return new StepReader(text.split(SEPARATOR), rows).read();
}

class StepWriter {
  private readonly fields: (string | number)[] = [];
  private readonly entries: Entry[] = [];

  constructor(private readonly slotOf: (row: StoredRow) => number) {}

  write({ entry, summary, isValid, isFatalDuplicate, failures }: Step): string {
    this.entry(entry);
    this.flags(isValid, isFatalDuplicate, summary.latest !== undefined);
    this.findings(failures);
    this.text(summary.highestPosition, logPosition(entry.origin));
    if (summary.latest !== undefined) {
      this.validRecord(summary.latest);
    }
    for (const table of summary.silver) {
      this.silver(table, entry);
    }
    return this.fields.join(SEPARATOR);
  }

  private entry(entry: Entry): void {
    const known = this.entries.indexOf(entry);
    if (known >= 0) {
      this.fields.push(known);
      return;
    }
    this.entries.push(entry);
    const { origin } = entry;
    this.fields.push(NEW_ENTRY, encodeOrigin(origin), KINDS.indexOf(entry.kind), PLACINGS.indexOf(entry.placing));
    this.text(entry.place, origin.arrival);
    this.text(entry.order.slice(entry.place.length + 1), origin.arrival);
    this.fields.push(this.slotOf(entry.row), entry.content);
    this.text(entry.time, origin.committedAt ?? "");
    this.fields.push(entry.createdAt ?? "", entry.stamp ?? "");
    this.findings(entry.findings);
    this.flags(entry.conflicted, false, false);
    this.fields.push(entry.revision, entry.validatedAtMs, entry.runId);
  }

  private validRecord(record: ValidRecord): void {
    this.entry(record.entry);
    this.text(record.modifiedAt, record.entry.time);
    this.flags(record.atFirstPlace, record.inserted, false);
    this.findings(record.rejections);
  }

  private silver({ open, boundary, content, placeTaken, sent, filled }: SilverSummary, entry: Entry): void {
    this.flags(open !== undefined, placeTaken, false);
    if (open !== undefined) {
      this.version(open);
    }
    this.text(boundary, open?.from ?? entry.time);
    this.text(content, entry.content);
    this.fields.push(sent === undefined ? "" : this.slotOf(sent.row), filled === undefined ? "" : this.slotOf(filled));
    this.fields.push(sent === undefined || sent.unknown.length === 0 ? "" : JSON.stringify(sent.unknown));
  }

  private version(version: Version): void {
    const { entry } = version;
    this.entry(entry);
    this.text(version.place, entry.place);
    this.text(version.from, entry.time);
    this.text(version.tracked, entry.content);
    this.text(version.modifiedAt, entry.time);
    this.fields.push(this.slotOf(version.row), version.lastSeenAtMs - entry.origin.receivedAtMs);
    this.findings(version.findings);
    this.flags(version.isFirst, version.inserted, version.raised);
  }

  private text(value: string, usual: string): void {
    this.fields.push(value === usual ? "" : value || NOTHING);
  }

  private findings(findings: readonly Finding[]): void {
    this.fields.push(findings.length === 0 ? "" : JSON.stringify(findings));
  }

  private flags(first: boolean, second: boolean, third: boolean): void {
    this.fields.push((first ? 1 : 0) | (second ? 2 : 0) | (third ? 4 : 0));
  }
}

class StepReader {
  private next = 0;
  private readonly entries: Entry[] = [];

  constructor(
    private readonly fields: readonly string[],
    private readonly rows: readonly StoredRow[],
  ) {}

  read(): Step {
    const entry = this.entry();
    const flags = this.number();
    const failures = this.findings();
    const highestPosition = this.text(logPosition(entry.origin));
    const latest = flags & 4 ? this.validRecord() : undefined;
    const silver: SilverSummary[] = [];
    while (this.next < this.fields.length) {
      silver.push(this.silver(entry));
    }
    const summary = { latest, highestPosition, silver };
    return { entry, summary, isValid: (flags & 1) !== 0, failures, isFatalDuplicate: (flags & 2) !== 0 };
  }

  private entry(): Entry {
    const reference = this.field();
    if (reference !== NEW_ENTRY) {
      return present(this.entries[Number(reference)]);
    }
    const origin = decodeOrigin(this.field());
    const kind = present(KINDS[this.number()]);
    const placing = present(PLACINGS[this.number()]);
    const place = this.text(origin.arrival);
    const entry: Entry = {
      kind,
      origin,
      placing,
      place,
      order: orderOf(place, this.text(origin.arrival)),
      row: present(this.row()),
      content: this.field(),
      time: this.text(origin.committedAt ?? ""),
      createdAt: this.field() || undefined,
      stamp: this.field() || undefined,
      findings: this.findings(),
      conflicted: this.number() !== 0,
      revision: this.number(),
      validatedAtMs: this.number(),
      runId: this.field(),
    };
    this.entries.push(entry);
    return entry;
  }

  private validRecord(): ValidRecord {
    const entry = this.entry();
    const modifiedAt = this.text(entry.time);
    const flags = this.number();
    return {
      entry,
      modifiedAt,
      atFirstPlace: (flags & 1) !== 0,
      inserted: (flags & 2) !== 0,
      rejections: this.findings(),
    };
  }

  private silver(entry: Entry): SilverSummary {
    const flags = this.number();
    const open = flags & 1 ? this.version() : undefined;
    const boundary = this.text(open?.from ?? entry.time);
    const content = this.text(entry.content);
    const sentRow = this.row();
    const filled = this.row();
    const unknown = this.field();
    const sent = sentRow && { row: sentRow, unknown: unknown === "" ? [] : JSON.parse(unknown) };
    return { open, boundary, content, placeTaken: (flags & 2) !== 0, sent, filled };
  }

  private version(): Version {
    const entry = this.entry();
    const place = this.text(entry.place);
    const from = this.text(entry.time);
    const tracked = this.text(entry.content);
    const modifiedAt = this.text(entry.time);
    const row = present(this.row());
    const lastSeenAtMs = this.number() + entry.origin.receivedAtMs;
    const findings = this.findings();
    const flags = this.number();
    const isFirst = (flags & 1) !== 0;
    const inserted = (flags & 2) !== 0;
    const raised = (flags & 4) !== 0;
    return { place, from, tracked, entry, modifiedAt, row, findings, isFirst, inserted, raised, lastSeenAtMs };
  }

  private field(): string {
    return present(this.fields[this.next++]);
  }

  private number(): number {
    const field = this.field();
    return field.length === 1 ? field.charCodeAt(0) - DIGIT_ZERO : Number(field);
  }

  private text(usual: string): string {
    const field = this.field();
    return field === NOTHING ? "" : field || usual;
  }

  private row(): StoredRow | undefined {
    const slot = this.field();
    return slot === "" ? undefined : present(this.rows[Number(slot)]);
  }

  private findings(): readonly Finding[] {
    const field = this.field();
    return field === "" ? NO_FINDINGS : JSON.parse(field);
  }
}

export function present<Type>(part: Type | undefined): Type {
  if (part === undefined) {
    throw new CorruptedError("A stored step is incomplete.");
  }
  return part;
}
