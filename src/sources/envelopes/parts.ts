import { BadInputError } from "../../errors.js";
import { instantFromCount, type TimeUnit } from "../../formats/typing/logical-types.js";
import { MAX_POSITION_CHARACTERS } from "../../limits.js";
import { Instant } from "../../values/instant.js";
import { preview } from "../../values/preview.js";
import type { Field } from "../../values/schema.js";
import { sortableInteger, sortableText } from "../../values/sortable.js";
import { isRow, type Row, setColumn, type Value } from "../../values/value.js";

// What the envelopes share. A member may be absent or of any type, since messages are not trusted.
type Member = Value | undefined;

const DIGITS = /^\d{1,40}$/;

export function rowIn(member: Member): Row | undefined {
  return isRow(member) ? member : undefined;
}

/** The row in `{payload}`, which is what remains of Kafka Connect's wrapper where a tool has taken the schema out. */
export function solePayload(message: Row): Row | undefined {
  return isRow(message.payload) && Object.keys(message).length === 1 ? message.payload : undefined;
}

export function requiredRow(member: Member, name: string): Row {
  if (!isRow(member)) {
    throw new BadInputError("missing_row", `The message has no row in \`${name}\`. Have the producer send whole rows.`);
  }
  return member;
}

export function unknownOperation(name: string, code: Member): BadInputError {
  const message = `\`${name}\` is ${preview(code ?? null)}, which is no operation of this feed. Check \`envelope\`.`;
  return new BadInputError("unknown_operation", message);
}

/** A whole number that is not negative, given as a number or as text. */
export function countIn(member: Member): number | bigint | undefined {
  if (typeof member === "string") {
    if (!DIGITS.test(member)) {
      return undefined;
    }
    return member.length <= 15 ? Number(member) : BigInt(member);
  }
  const isWhole = typeof member === "bigint" ? member < 10n ** 40n : Number.isSafeInteger(member);
  return isWhole && (member as number | bigint) >= 0 ? (member as number | bigint) : undefined;
}

/** A time given as text, or as a count of `unit` since 1970. Zero stands for none. */
export function timeIn(member: Member, unit: TimeUnit): Instant | undefined {
  if (member === undefined || member === 0) {
    return undefined;
  }
  const isText = typeof member === "string" && !DIGITS.test(member);
  const read = isText ? Instant.parse(member) : instantFromCount(countIn(member) ?? member, unit);
  const time = member instanceof Instant ? member : read;
  return Number.isFinite(time?.epochMillis) ? time : undefined;
}

export function namesIn(member: Member): readonly string[] | undefined {
  const names = Array.isArray(member) ? member.filter((name) => typeof name === "string") : [];
  return names.length === 0 ? undefined : names;
}

export function qualifiedName(...parts: Member[]): string | undefined {
  const names = parts.filter((part) => typeof part === "string" && part !== "");
  return typeof parts.at(-1) === "string" ? names.join(".") : undefined;
}

/** A position in MySQL's binary log. The file's number outgrows its six digits, so it cannot compare as text. */
export function binlogPosition(file: Member, offset: Member, row: Member): string | undefined {
  const fileNumber = typeof file === "string" ? countIn(file.slice(file.lastIndexOf(".") + 1)) : undefined;
  const offsetBytes = countIn(offset);
  if (fileNumber === undefined || offsetBytes === undefined) {
    return undefined;
  }
  return sortableInteger(fileNumber) + sortableInteger(offsetBytes) + sortableInteger(countIn(row) ?? 0);
}

/** A position whose form depends on the database: a number, or else text. */
export function opaquePosition(member: Member): string | undefined {
  const count = countIn(member);
  if (count !== undefined) {
    return sortableInteger(count);
  }
  const isText = typeof member === "string" && member !== "" && member.length <= MAX_POSITION_CHARACTERS;
  return isText ? sortableText(member) : undefined;
}

/** A number or a short text that names something, as text. */
export function labelIn(member: Member): string | undefined {
  const text = typeof member === "string" ? member : countIn(member)?.toString();
  return text === undefined || text === "" || text.length > MAX_POSITION_CHARACTERS ? undefined : text;
}

/** Undefined unless all its parts are there. */
export function joinedLabel(...parts: Member[]): string | undefined {
  const labels = parts.map(labelIn);
  return labels.includes(undefined) ? undefined : labels.join(":");
}

export function withoutColumns(row: Row, isLeftOut: (name: string) => boolean): Row {
  const kept: Row = {};
  for (const name of Object.keys(row)) {
    if (!isLeftOut(name)) {
      setColumn(kept, name, row[name] ?? null);
    }
  }
  return kept;
}

/** The members of the first of these fields that is a struct, or an array of structs. */
export function nestedFields(fields: readonly Field[], ...names: string[]): readonly Field[] | undefined {
  for (const name of names) {
    const type = fields.find((field) => field.name === name)?.type;
    const rowType = type?.kind === "array" ? type.element : type;
    if (rowType?.kind === "struct") {
      return rowType.fields;
    }
  }
  return undefined;
}
