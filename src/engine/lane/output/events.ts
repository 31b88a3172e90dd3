import type { SilverEvent } from "../../../history/events.js";
import type { SilverRules } from "../../../history/rules.js";
import { isDigit, QUOTE } from "../../../values/json-bytes.js";
import type { Schema } from "../../../values/schema.js";
import type { OutputTopic } from "../../task/batch.js";
import type { Publisher } from "../../task/publisher.js";
import type { Work } from "../../task/work.js";
import { replaceByHash, startHash } from "../bytes/hash.js";
import { Interner } from "../bytes/interner.js";
import {
  areEqual,
  bytes,
  EMPTY,
  endOf,
  indexOfByte,
  put,
  putByte,
  type Span,
  scratch,
  spanFrom,
  spanOf,
  startOf,
} from "../bytes/scratch.js";
import type { FlatEntry, FlatFrame, FlatRow, FlatTable, FlatVersion } from "../history/flat.js";
import { AFTER_PLACE } from "../history/placement.js";
import { BRONZE, DELETED, DUPLICATE, FIRST_VERSION, GONE, INSERTED, LATEST, variantOf } from "./forms.js";
import { type FlatMessage, RECORD_ID_LABEL, VERSION_ID_LABEL, writeMessage } from "./messages.js";
import { type Showing, Showings } from "./showing.js";

const NEW_RECORD: number = variantOf(BRONZE, "record") + LATEST;
const MARK: number = variantOf(BRONZE, "mark");

interface FlatEvent {
  readonly table: number;
  readonly event: SilverEvent["event"];
  readonly version: FlatVersion;
  readonly message: FlatMessage;
}

/** The messages that an appended frame makes. */
export interface Prepared {
  readonly bronze: readonly FlatMessage[];
  readonly silver: readonly FlatEvent[];
  readonly isDuplicate: boolean;
}

/** Prepares a record's messages, which can still end its way in the lane, and later publishes them. */
export class Events {
  // Of the record that is being prepared.
  private key: Span = EMPTY;
  private shown: Showing[] = [];
  private silver: FlatEvent[] = [];
  private readonly showings: Showings;
  private readonly schemas = new Interner<Schema>();

  constructor(
    private readonly work: Work,
    private readonly outputs: Pick<Publisher, "bronze" | "silver">,
  ) {
    this.showings = new Showings(work);
  }

  prepare(key: Span, tables: readonly SilverRules[], previous: FlatFrame | undefined, frame: FlatFrame): Prepared {
    this.key = key;
    const showing = this.showings.of(frame.entry);
    this.shown = previous === undefined ? [showing] : [showing, this.showings.of(previous.entry)];
    this.silver = [];
    const isDuplicate = previous !== undefined && areEqual(previous.entry.content, frame.entry.content);
    const own = this.bronzeMessage(frame, NEW_RECORD);
    const bronze = previous ? [this.bronzeMessage(previous, isDuplicate ? MARK + DUPLICATE : MARK), own] : [own];
    for (let index = 0; index < tables.length; index++) {
      const keepsVersions = tables[index]?.keeps === "versions";
      this.prepareTable(index, keepsVersions, previous?.tables[index]?.open, frame.tables[index] as FlatTable);
    }
    return { bronze, silver: this.silver, isDuplicate };
  }

  publish(key: Span, { bronze, silver, isDuplicate }: Prepared): void {
    const { batch } = this.work;
    const { counts } = batch;
    for (const message of bronze) {
      writeMessage(batch, key, message);
    }
    counts.records++;
    counts.duplicates += isDuplicate ? 1 : 0;
    for (const { event, version, message } of silver) {
      writeMessage(batch, key, message);
      counts.opened += event === "open" ? 1 : 0;
      counts.closed += event === "close" ? 1 : 0;
      counts.amended += event === "amend" ? 1 : 0;
      counts.retracted += event === "retract" ? 1 : 0;
      counts.raised += event === "open" && version.raised ? 1 : 0;
    }
  }

  schemaOf({ schemaId }: FlatRow): Schema {
    const { schemas } = this;
    return schemas.find(schemaId) ?? schemas.recall(schemaId, (id) => this.work.context.control.schemas.schemaOf(id));
  }

  private bronzeMessage({ entry, modifiedAt, inserted }: FlatFrame, variant: number): FlatMessage {
    const { origin, row, content } = entry;
    const { forms, receivedAt, validatedAt } = this.showingOf(entry);
    return {
      output: this.outputs.bronze,
      form: forms.of(this.schemaOf(row), variant + (entry.isDelete ? DELETED : 0) + (inserted ? INSERTED : 0)),
      idLabel: RECORD_ID_LABEL,
      id: origin.recordId,
      facts: [row.members, origin.recordId, EMPTY, content, modifiedAt, receivedAt, validatedAt],
      origin: origin.array,
    };
  }

  private prepareTable(table: number, keepsVersions: boolean, before: FlatVersion | undefined, after: FlatTable): void {
    const { open, boundary } = after;
    if (open === before) {
      return;
    }
    const isAmended = open?.place === before?.place;
    if (before !== undefined && !isAmended && keepsVersions) {
      this.addEvent(table, keepsVersions, "close", before, open === undefined ? GONE : 0, boundary);
    }
    if (open !== undefined) {
      this.addEvent(table, keepsVersions, isAmended ? "amend" : "open", open, LATEST, EMPTY);
    } else if (before !== undefined && !keepsVersions) {
      this.addRetraction(table, before);
    }
  }

  private addEvent(
    table: number,
    keepsVersions: boolean,
    event: FlatEvent["event"],
    version: FlatVersion,
    flags: number,
    until: Span,
  ): void {
    const { entry, row, modifiedAt } = version;
    const { forms, receivedAt, validatedAt } = this.showingOf(entry);
    const own =
      (entry.isDelete ? DELETED : 0) + (version.inserted ? INSERTED : 0) + (version.isFirst ? FIRST_VERSION : 0);
    const id = versionIdOf(this.key, version);
    const [validFrom, validUntil] = [stampAsJson(version.from), until === EMPTY ? EMPTY : stampAsJson(until)];
    const message: FlatMessage = {
      output: this.outputs.silver[table] as OutputTopic,
      form: forms.of(this.schemaOf(row), variantOf(table, event) + flags + own),
      idLabel: keepsVersions ? VERSION_ID_LABEL : undefined,
      id,
      facts: [
        row.members,
        entry.origin.recordId,
        id,
        EMPTY,
        modifiedAt,
        receivedAt,
        validatedAt,
        validFrom,
        validUntil,
      ],
      origin: EMPTY,
    };
    this.silver.push({ table, event, version, message });
  }

  private addRetraction(table: number, version: FlatVersion): void {
    const output = this.outputs.silver[table] as OutputTopic;
    const form = this.showingOf(version.entry).forms.of(this.schemaOf(version.row), variantOf(table, "retract") + GONE);
    const message = { output, form, idLabel: undefined, id: EMPTY, facts: undefined, origin: EMPTY };
    this.silver.push({ table, event: "retract", version, message });
  }

  private showingOf(entry: FlatEntry): Showing {
    for (const showing of this.shown) {
      if (showing.entry === entry) {
        return showing;
      }
    }
    const showing = this.showings.of(entry);
    this.shown.push(showing);
    return showing;
  }
}

function versionIdOf(key: Span, { place }: FlatVersion): Span {
  const start = startHash();
  put(key);
  put(place);
  return replaceByHash(start);
}

/** As `stampToJson`. */
function stampAsJson(stamp: Span): Span {
  // A time starts with a digit, and no place does.
  const separator = isDigit(bytes[startOf(stamp)]) ? -1 : indexOfByte(AFTER_PLACE, startOf(stamp), endOf(stamp));
  if (separator >= 0) {
    return spanOf(separator + 1, endOf(stamp));
  }
  const start = scratch.length;
  putByte(QUOTE);
  put(stamp);
  putByte(QUOTE);
  return spanFrom(start);
}
