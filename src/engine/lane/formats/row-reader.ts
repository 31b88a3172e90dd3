import { OTHER } from "../../../formats/typing/encoding.js";
import type { RowTyper, TypedColumn } from "../../../formats/typing/row-typer.js";
import { Misfit } from "../../../formats/typing/spelling.js";
import type { Placeholders } from "../../../sources/envelopes/placeholders.js";
import { toCanonical } from "../../../values/canonical.js";
import {
  CLOSE_BRACE,
  isDigit,
  MINUS,
  OPEN_BRACE,
  OPEN_BRACKET,
  POINT,
  QUOTE,
  ZERO,
} from "../../../values/json-bytes.js";
import { holdsJson, respelt } from "../../../values/json-columns.js";
import { toJson } from "../../../values/json-writer.js";
import type { DataType } from "../../../values/schema.js";
import { replaceByHash, startHash } from "../bytes/hash.js";
import {
  areEqual,
  bytes,
  EMPTY,
  endOf,
  indexOfByte,
  isLiteral,
  type Literal,
  lengthOf,
  literalOf,
  NO_SPAN,
  put,
  putByte,
  putLiteral,
  putText,
  type Span,
  scratch,
  spanFrom,
  spanOf,
  startOf,
} from "../bytes/scratch.js";
import type { Leaf, ValueReader } from "./template.js";

const LETTER_N = 0x6e;
const UUID_BYTES = 36;

interface Column {
  /** With the comma before it. */
  readonly label: Literal;
  /** True if the message has just that label between the token before and its own. */
  readonly followsLabel: boolean;
  readonly reader: ValueReader;
  readonly cast: TypedColumn["cast"] | undefined;
  /** True for text that compares as the JSON that it spells. */
  readonly holdsJson: boolean;
  /** Such a decimal loses the zeros at its end wherever its JSON is parsed again, which the two paths do at other points. */
  readonly hasOpenScale: boolean;
}

/** Turns the tokens of one row of a template into the row's JSON, its hashes and its key. */
export class RowReader {
  readonly names: readonly string[];
  readonly all: readonly number[];
  private readonly columns: readonly Column[];
  private readonly placeholderTexts: readonly Literal[];
  private readonly shortestPlaceholder: number;
  /** By column: as it is stored, in canonical form, and as it counts for the row's content. */
  private readonly json: Int32Array;
  private readonly canonical: Int32Array;
  private readonly compared: Int32Array;
  private tokens: Int32Array = new Int32Array(0);

  /** The leaves follow each other, and `first` is the index of the first one's token. */
  constructor(
    leaves: readonly Leaf[],
    private readonly first: number,
    typer: RowTyper,
    private readonly placeholders: Placeholders | undefined,
  ) {
    this.names = leaves.map(({ name }) => name);
    this.all = leaves.map((_, index) => index);
    this.columns = leaves.map((leaf, index) => columnOf(leaf, index > 0 && leaf.isCompact === true, typer));
    this.placeholderTexts = (placeholders?.texts ?? []).map((text) => literalOf(toJson(text)));
    this.shortestPlaceholder = Math.min(...this.placeholderTexts.map(({ length }) => length));
    this.json = new Int32Array(leaves.length);
    this.canonical = new Int32Array(leaves.length);
    this.compared = new Int32Array(leaves.length);
  }

  get readers(): ValueReader[] {
    return this.columns.map(({ reader }) => reader);
  }

  /** The columns with these names, in the order of their names. */
  sorted(counts: (name: string) => boolean): number[] {
    const positions = new Map(this.names.map((name, index) => [name, index]));
    return this.names
      .filter(counts)
      .sort()
      .map((name) => positions.get(name) as number);
  }

  /** False for a placeholder or a misfit. What equals its column in `like`, which has been read, is taken from there. */
  read(tokens: Int32Array, like?: RowReader): boolean {
    this.tokens = tokens;
    for (let index = 0; index < this.columns.length; index++) {
      const token = tokens[this.first + index] as Span;
      if (like !== undefined && areEqual(token, tokens[like.first + index] as Span)) {
        this.json[index] = like.json[index] === tokens[like.first + index] ? token : (like.json[index] as Span);
        this.canonical[index] = like.canonical[index] as Span;
      } else if (!this.readColumn(index, token)) {
        return false;
      }
    }
    return true;
  }

  isNull(index: number): boolean {
    return bytes[startOf(this.json[index] as Span)] === LETTER_N;
  }

  /** Undefined for a value that is neither a number nor text. */
  isNumber(index: number): boolean | undefined {
    const first = bytes[startOf(this.json[index] as Span)];
    return first === QUOTE ? false : first === MINUS || isDigit(first) || undefined;
  }

  jsonOf(index: number): Span {
    return this.json[index] as Span;
  }

  /** As `toJsonMembers`. There is at least one column. */
  members(indexes: readonly number[]): Span {
    const start = scratch.length;
    this.putMembers(indexes, this.json);
    return spanFrom(start + 1);
  }

  /** As `keyOf`. */
  key(indexes: readonly number[]): Span {
    const start = scratch.length;
    this.putMembers(indexes, this.canonical);
    bytes[start] = OPEN_BRACE;
    putByte(CLOSE_BRACE);
    return spanFrom(start);
  }

  /** As `Shape.serialise` hashes the row. */
  content(sorted: readonly number[]): Span {
    return this.hash(sorted, this.compared);
  }

  /** As `endWordOf`. */
  digest(sorted: readonly number[]): Span {
    return this.hash(sorted, this.canonical);
  }

  private hash(sorted: readonly number[], values: Int32Array): Span {
    const start = startHash();
    for (const index of sorted) {
      if (!this.isNull(index)) {
        this.putMember(index, values[index] as Span);
      }
    }
    scratch.length = Math.max(scratch.length, start + 1);
    bytes[start] = OPEN_BRACE;
    putByte(CLOSE_BRACE);
    return replaceByHash(start);
  }

  /** Neighbours that stand in the message as they are to be written are copied together. */
  private putMembers(indexes: readonly number[], values: Int32Array): void {
    let copied = EMPTY;
    for (const index of indexes) {
      const value = values[index] as Span;
      const member = this.memberInMessage(index, value);
      if (member !== NO_SPAN && startOf(member) === endOf(copied)) {
        copied = spanOf(startOf(copied), endOf(member));
        continue;
      }
      put(copied);
      copied = member === NO_SPAN ? EMPTY : member;
      if (member === NO_SPAN) {
        this.putMember(index, value);
      }
    }
    put(copied);
  }

  private putMember(index: number, value: Span): void {
    const member = this.memberInMessage(index, value);
    if (member === NO_SPAN) {
      putLiteral((this.columns[index] as Column).label);
    }
    put(member === NO_SPAN ? value : member);
  }

  private memberInMessage(index: number, value: Span): Span {
    const { followsLabel, label } = this.columns[index] as Column;
    return followsLabel && value === this.tokens[this.first + index]
      ? spanOf(startOf(value) - label.length, endOf(value))
      : NO_SPAN;
  }

  private readColumn(index: number, token: Span): boolean {
    const { reader } = this.columns[index] as Column;
    const json = reader.spell(token);
    if (json === NO_SPAN || this.mayHoldPlaceholder(json)) {
      return this.readValue(index, token);
    }
    const canonical = reader.encoding.kind === "decimal" ? withoutTrailingZeros(json) : json;
    this.json[index] = json;
    this.canonical[index] = canonical;
    this.compared[index] = canonical;
    return !this.mayBePlaceholder(json) && (json === token || !this.mayBePlaceholder(token));
  }

  /** An array or an object can stand for a placeholder in several ways, each longer than its text or its UUID. */
  private mayHoldPlaceholder(json: Span): boolean {
    const first = bytes[startOf(json)];
    return (
      (first === OPEN_BRACE || first === OPEN_BRACKET) &&
      lengthOf(json) >= Math.min(this.shortestPlaceholder, UUID_BYTES)
    );
  }

  private mayBePlaceholder(json: Span): boolean {
    if (lengthOf(json) >= this.shortestPlaceholder) {
      for (const text of this.placeholderTexts) {
        if (isLiteral(json, text)) {
          return true;
        }
      }
    }
    return false;
  }

  /** An unusual value goes through the general path's functions, alone. */
  private readValue(index: number, token: Span): boolean {
    const { reader, cast, holdsJson, hasOpenScale } = this.columns[index] as Column;
    const decoded = reader.decode(token);
    if (this.placeholders?.matches(decoded)) {
      return false;
    }
    const value = decoded === null || cast === undefined ? decoded : cast(decoded);
    if (value instanceof Misfit) {
      return false;
    }
    const [json, canonical] = [toJson(value), toCanonical(value)];
    if (hasOpenScale && json !== canonical) {
      return false;
    }
    this.json[index] = putText(json);
    this.canonical[index] = canonical === json ? this.json[index] : putText(canonical);
    this.compared[index] = holdsJson ? putText(toCanonical(respelt(value))) : this.canonical[index];
    return true;
  }
}

function columnOf({ name, reader }: Leaf, followsLabel: boolean, typer: RowTyper): Column {
  const typed = typer.columns.find((column) => column.name === name);
  const type = typer.schema.fields.find((field) => field.name === name)?.type;
  const isJson = type !== undefined && holdsJson(type);
  const encoding = isJson ? OTHER : typed?.encoding;
  return {
    label: literalOf(`,${JSON.stringify(name)}:`),
    reader: encoding === undefined ? reader : reader.declaring(encoding),
    followsLabel,
    cast: typed?.cast,
    holdsJson: isJson,
    hasOpenScale: type !== undefined && hasOpenScale(type),
  };
}

function hasOpenScale(type: DataType): boolean {
  switch (type.kind) {
    case "array":
      return hasOpenScale(type.element);
    case "map":
      return hasOpenScale(type.value);
    case "struct":
      return type.fields.some((field) => hasOpenScale(field.type));
    default:
      return type.kind === "decimal" && type.scale === undefined;
  }
}

function withoutTrailingZeros(number: Span): Span {
  const start = startOf(number);
  let end = endOf(number);
  if (indexOfByte(POINT, start, end) < 0) {
    return number;
  }
  while (bytes[end - 1] === ZERO) {
    end--;
  }
  return spanOf(start, bytes[end - 1] === POINT ? end - 1 : end);
}
