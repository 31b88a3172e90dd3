import type { BronzeRow } from "../../history/bronze.js";
import { DELETED, type Entry, isMarker, type Origin } from "../../history/entry.js";
import type { SilverRow } from "../../history/events.js";
import { copyId, isLoadEndId } from "../../sources/addresses.js";
import type { Finding } from "../../values/finding.js";
import { xxh64 } from "../../values/hash.js";
import type { Schema } from "../../values/schema.js";
import type { StoredRow } from "../../values/stored-row.js";
import type { Row } from "../../values/value.js";
import type { RowFacts, SourceFacts } from "../columns/facts.js";
import { isKeyless } from "../keys.js";
import { millisToText, stampToJson } from "./times.js";

export const DELETED_HASH: string = xxh64(DELETED);

/** What a published row's system columns can show. What few conventions show is computed only when asked for. */
export class Facts implements RowFacts {
  readonly members: string;
  readonly recordId: string;
  versionId: string | undefined = undefined;
  findings: readonly Finding[];
  modifiedAt: string;
  isDuplicate = false;
  isLatest = false;
  isFirstVersion = false;
  validFrom: string | undefined = undefined;
  validUntil: string | undefined = undefined;
  transactionOrder: number | undefined = undefined;
  private inserted = false;
  private lastSeenAtMs: number;

  constructor(
    private readonly entry: Entry,
    private readonly row: StoredRow,
    private readonly fullKey: string | undefined,
    readonly specVersion: number | undefined,
  ) {
    const { origin } = entry;
    this.members = row.members;
    // One truncate or load makes a copy for many keys.
    this.recordId = isMarker(entry) ? copyId(origin.recordId, xxh64(fullKey ?? "")) : origin.recordId;
    this.findings = entry.findings;
    this.modifiedAt = entry.time;
    this.lastSeenAtMs = origin.receivedAtMs;
  }

  static ofBronze(row: BronzeRow, key: string, specVersion: number | undefined): Facts {
    const facts = new Facts(row.entry, row.entry.row, key, specVersion);
    facts.findings = row.findings;
    facts.modifiedAt = row.modifiedAt;
    facts.isDuplicate = row.isDuplicate;
    facts.isLatest = row.isLatest;
    facts.inserted = row.inserted;
    return facts;
  }

  static ofSilver(
    { id, version, until }: SilverRow,
    row: StoredRow,
    key: string,
    specVersion: number | undefined,
  ): Facts {
    const facts = new Facts(version.entry, row, key, specVersion);
    facts.versionId = xxh64(key + (id || version.place));
    facts.findings = version.findings.length === 0 ? facts.findings : [...facts.findings, ...version.findings];
    facts.modifiedAt = version.modifiedAt;
    facts.isLatest = until === undefined;
    facts.isFirstVersion = version.isFirst;
    facts.validFrom = stampToJson(version.from);
    facts.validUntil = until && stampToJson(until);
    facts.transactionOrder = version.step || undefined;
    facts.inserted = version.inserted;
    facts.lastSeenAtMs = version.lastSeenAtMs;
    return facts;
  }

  values(): Row {
    return this.row.values();
  }

  get schema(): Schema {
    return this.row.schema;
  }

  get key(): string | undefined {
    return this.fullKey === undefined || isKeyless(this.fullKey) ? undefined : this.fullKey;
  }

  get contentHash(): string {
    return this.isDeleted ? DELETED_HASH : this.entry.content;
  }

  get receivedAt(): string {
    return millisToText(this.entry.origin.receivedAtMs);
  }

  get validatedAt(): string {
    return millisToText(this.entry.validatedAtMs);
  }

  get lastSeenAt(): string {
    return millisToText(this.lastSeenAtMs);
  }

  get jobId(): string {
    return jobIdOf(this.entry.origin, this.entry.runId);
  }

  get sourceIndex(): number {
    return this.entry.origin.source;
  }

  get fileName(): string | undefined {
    return fileNameOf(this.entry.origin);
  }

  get sequenceInLoad(): number | undefined {
    const { load, line } = this.entry.origin;
    return load === undefined || this.isMissing ? undefined : line;
  }

  get inSource(): SourceFacts {
    const { code, trace, table } = this.entry.origin;
    // The end of a snapshot has a code too, but that is Cupel's own.
    const operation = this.isMissing || code === "" ? undefined : code;
    return { operation, position: trace?.position, transaction: trace?.transaction, table };
  }

  get isDeleted(): boolean {
    return this.entry.content === DELETED;
  }

  get isMissing(): boolean {
    const { kind, origin } = this.entry;
    // From another flow's bronze, the copy of a load's end arrives as a delete.
    return kind === "absence" || (kind === "delete" && isLoadEndId(origin.recordId));
  }

  get changeType(): "I" | "U" | "D" {
    if (this.isDeleted) {
      return "D";
    }
    return this.inserted ? "I" : "U";
  }
}

export function jobIdOf({ load }: Origin, runId: string): string {
  return load?.id ?? runId;
}

export function fileNameOf({ fileName }: Origin): string | undefined {
  return fileName?.slice(fileName.lastIndexOf("/") + 1);
}
