import type { RowFacts } from "../../../flow/columns/facts.js";
import type { Layout } from "../../../flow/columns/layout.js";
import {
  DELETED_FLAG,
  DUPLICATE_FLAG,
  type EventName,
  GONE_FLAG,
  LATEST_FLAG,
  ORIGIN_HEADER,
} from "../../../flow/headers.js";
import { DELETED_HASH, fileNameOf, jobIdOf } from "../../../flow/records/facts.js";
import type { Origin } from "../../../history/entry.js";
import { withLastName } from "../../../log/batches/outbox.js";
import { getOrCreate } from "../../../values/collections.js";
import { NO_FINDINGS } from "../../../values/finding.js";
import type { Schema } from "../../../values/schema.js";
import type { Work } from "../../task/work.js";
import { type Literal, literalOf } from "../bytes/scratch.js";

/** The facts that differ from row to row, as indexes. */
const MEMBERS = 0;
const RECORD_ID = 1;
const VERSION_ID = 2;
const CONTENT = 3;
const MODIFIED_AT = 4;
const RECEIVED_AT = 5;
const VALIDATED_AT = 6;
const VALID_FROM = 7;
const VALID_UNTIL = 8;

/** A variant is a sum of these, an event's number and a table's. */
export const LATEST = 1;
export const DELETED = 2;
export const DUPLICATE = 4;
export const GONE = 8;
export const INSERTED = 16;
export const FIRST_VERSION = 32;
const EVENT_SHIFT = 6;
const TABLE_SHIFT = 9;

const EVENTS: readonly EventName[] = ["record", "mark", "open", "close", "amend", "retract"];
const FLAG_LETTERS: readonly [number, string][] = [
  [LATEST, LATEST_FLAG],
  [DELETED, DELETED_FLAG],
  [DUPLICATE, DUPLICATE_FLAG],
  [GONE, GONE_FLAG],
];
/** JSON has no bare control characters, so these mark the holes in a rendered row. */
const HOLE_MARK = "\x01";

export const BRONZE = -1;

/** A message with holes. One text stands before each hole, and one after the last. */
export interface Form {
  readonly texts: readonly Literal[];
  readonly holes: readonly number[];
  /** On bronze they end with the name of the origin's header. */
  readonly headers: Literal;
  readonly schema: Schema;
}

export function variantOf(table: number, event: EventName): number {
  let number = 0;
  while (EVENTS[number] !== event) {
    number++;
  }
  return ((table - BRONZE) << TABLE_SHIFT) + (number << EVENT_SHIFT);
}

/** The messages of the records that share a source, a table, a load, a file, a run and a revision. */
export class Forms {
  /** By variant. */
  private readonly bySchema = new Map<Schema, (Form | undefined)[]>();
  private lastUsed: { readonly schema: Schema; readonly forms: (Form | undefined)[] } | undefined;

  constructor(
    private readonly work: Work,
    private readonly origin: Origin,
    private readonly runId: string,
    private readonly revision: number,
  ) {}

  of(schema: Schema, variant: number): Form {
    if (this.lastUsed?.schema !== schema) {
      this.lastUsed = { schema, forms: getOrCreate(this.bySchema, schema, () => []) };
    }
    const { forms } = this.lastUsed;
    forms[variant] ??= this.derive(schema, variant);
    return forms[variant];
  }

  /** The table's own layout renders a row of marks, so the lane need not know the system columns. */
  private derive(schema: Schema, variant: number): Form {
    const { context, batch } = this.work;
    const { layouts } = context.compiled;
    const table = (variant >> TABLE_SHIFT) + BRONZE;
    const event = EVENTS[(variant >> EVENT_SHIFT) & 7] as EventName;
    const layout = table === BRONZE ? layouts.bronze : (layouts.silver[table] as Layout);
    const [first = "", ...others] = layout.render(this.markedFacts(schema, variant, table)).split(HOLE_MARK);
    const flags = FLAG_LETTERS.map(([bit, letter]) => (variant & bit ? letter : "")).join("");
    const headers = batch.headers.of({ event, flags, schema }, table === BRONZE ? this.origin.table : undefined);
    return {
      texts: [first, ...others.map((text) => text.slice(1))].map(literalOf),
      holes: others.map((text) => Number(text.charAt(0))),
      headers: literalOf(table === BRONZE ? withLastName(headers, ORIGIN_HEADER) : headers),
      schema,
    };
  }

  private markedFacts(schema: Schema, variant: number, table: number): RowFacts {
    const { origin } = this;
    const has = (bit: number): boolean => (variant & bit) !== 0;
    const mark = (hole: number): string => HOLE_MARK + hole;
    const onSilver = (hole: number): string | undefined => (table === BRONZE ? undefined : mark(hole));
    return {
      members: mark(MEMBERS),
      schema,
      values: () => ({}),
      key: undefined,
      recordId: mark(RECORD_ID),
      versionId: onSilver(VERSION_ID),
      contentHash: has(DELETED) ? DELETED_HASH : mark(CONTENT),
      modifiedAt: mark(MODIFIED_AT),
      receivedAt: mark(RECEIVED_AT),
      validatedAt: mark(VALIDATED_AT),
      jobId: jobIdOf(origin, this.runId),
      sourceIndex: origin.source,
      fileName: fileNameOf(origin),
      sequenceInLoad: undefined,
      findings: NO_FINDINGS,
      isDuplicate: has(DUPLICATE),
      isLatest: has(LATEST),
      isDeleted: has(DELETED),
      isMissing: false,
      changeType: has(DELETED) ? "D" : has(INSERTED) ? "I" : "U",
      validFrom: onSilver(VALID_FROM),
      validUntil: has(LATEST) ? undefined : onSilver(VALID_UNTIL),
      isFirstVersion: has(FIRST_VERSION),
      lastSeenAt: "",
      specVersion: this.work.revisions.specVersionOf(this.revision),
    };
  }
}
