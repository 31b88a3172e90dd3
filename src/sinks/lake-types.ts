import type { SinkSettings } from "../flow/topology/sink-settings.js";
import { CalendarDate } from "../values/calendar-date.js";
import { Decimal } from "../values/decimal.js";
import { Instant } from "../values/instant.js";
import type { DataType, Field } from "../values/schema.js";
import { ANY, STRING } from "../values/types.js";
import { column, isFiniteNumber, isRow, type Row, setColumn, type Value } from "../values/value.js";
import type { StoredColumn } from "./columns.js";
import type { SinkChange } from "./sink.js";

// A lake has no decimal without a scale, and no infinite date. What becomes of those is settled here, before a batch
// reaches its table. Under `reject` nothing is changed, and the table keeps aside what it cannot hold.

export type UnfitValues = NonNullable<SinkSettings["unfit_values"]>;

type Convert = (value: Value) => Value;

/** That of a lake's column for decimals that have none of their own. */
export const OPEN_SCALE = 18;

const FIRST_INSTANT = Instant.parse("0001-01-01T00:00:00Z") as Instant;
const LAST_INSTANT = Instant.parse("9999-12-31T23:59:59.999999Z") as Instant;

export function lakeType(type: DataType, unfitValues: UnfitValues): DataType {
  if (unfitValues !== "convert") {
    return type;
  }
  switch (type.kind) {
    case "decimal":
      return type.scale === undefined ? STRING : type;
    case "array":
      return { kind: "array", element: lakeType(type.element, unfitValues) };
    case "map":
      return { kind: "map", value: lakeType(type.value, unfitValues) };
    case "struct":
      return { kind: "struct", fields: lakeFields(type.fields, unfitValues) };
    default:
      return type;
  }
}

export function lakeFields(fields: readonly Field[], unfitValues: UnfitValues): Field[] {
  return fields.map(({ name, type }) => ({ name, type: lakeType(type, unfitValues) }));
}

/**
 * A column whose stored values must not be converted to its new type, since they only come near the true ones. The
 * float 0.1 would become 0.10000000149, and `infinity` the text 9999-12-31.
 */
export function inconvertibleColumn(
  before: readonly StoredColumn[],
  after: readonly Field[],
  unfitValues: UnfitValues,
): string | undefined {
  return before.find(({ name, type, isEmpty }) => {
    const next = after.find((field) => field.name === name);
    return !isEmpty && next !== undefined && isInconvertible(type, next.type, unfitValues);
  })?.name;
}

function isInconvertible(before: DataType, after: DataType, unfitValues: UnfitValues): boolean {
  switch (before.kind) {
    case "array":
      return isInconvertible(before.element, after.kind === "array" ? after.element : ANY, unfitValues);
    case "map":
      return isInconvertible(before.value, after.kind === "map" ? after.value : ANY, unfitValues);
    case "struct": {
      const members = after.kind === "struct" ? after.fields : [];
      return before.fields.some(({ name, type }) =>
        isInconvertible(type, members.find((member) => member.name === name)?.type ?? ANY, unfitValues),
      );
    }
    case "float":
      return after.kind !== "float";
    case "date":
      // The day that stands for `infinity` would become its start, and not the last instant.
      return after.kind !== "date" && (after.kind !== "timestamp" || unfitValues !== "reject");
    case "timestamp":
      return after.kind !== "date" && after.kind !== "timestamp";
    case "decimal":
      return unfitValues === "round" && before.scale === undefined && after.kind !== "decimal";
    default:
      return false;
  }
}

/** `fields` are the columns as the table has them, before `lakeFields`. */
export function lakeChanges(
  changes: readonly SinkChange[],
  fields: readonly Field[],
  unfitValues: UnfitValues,
): readonly SinkChange[] {
  const convert = unfitValues === "reject" ? undefined : membersConverter(fields, unfitValues);
  if (convert === undefined) {
    return changes;
  }
  return changes.map((change) => {
    // No value that would be converted is packed.
    const row = change.packed === undefined ? (convert(change.row) as Row | null) : change.row;
    return row === change.row ? change : { ...change, row };
  });
}

/** Undefined where no value of the type needs it. */
function converterOf(type: DataType, unfitValues: UnfitValues): Convert | undefined {
  switch (type.kind) {
    case "date":
      return (value) => finiteInstantFor(value)?.toDate() ?? value;
    case "timestamp":
      return (value) => finiteInstantFor(value) ?? value;
    case "decimal":
      return type.scale === undefined && unfitValues === "round" ? rounded : undefined;
    case "array": {
      const convert = converterOf(type.element, unfitValues);
      return convert && ((value) => (Array.isArray(value) ? value.map(convert) : value));
    }
    case "map": {
      const convert = converterOf(type.value, unfitValues);
      return convert && ((value) => (isRow(value) ? withValues(value, convert) : value));
    }
    case "struct":
      return membersConverter(type.fields, unfitValues);
    default:
      return undefined;
  }
}

/** Gives the row itself where nothing in it changes. */
function membersConverter(fields: readonly Field[], unfitValues: UnfitValues): Convert | undefined {
  const members = fields.flatMap(({ name, type }) => {
    const convert = converterOf(type, unfitValues);
    return convert === undefined ? [] : [{ name, convert }];
  });
  const convertRow = (row: Row): Row => {
    let result = row;
    for (const { name, convert } of members) {
      const value = column(row, name);
      const converted = convert(value);
      if (converted !== value) {
        result = result === row ? { ...row } : result;
        setColumn(result, name, converted);
      }
    }
    return result;
  };
  return members.length === 0 ? undefined : (value) => (isRow(value) ? convertRow(value) : value);
}

function withValues(map: Row, convert: Convert): Row {
  return Object.fromEntries(Object.entries(map).map(([name, value]) => [name, convert(value)]));
}

/** Undefined unless the value is infinite. */
function finiteInstantFor(value: Value): Instant | undefined {
  const count = value instanceof Instant ? value.epochMillis : value instanceof CalendarDate ? value.epochDays : 0;
  if (Number.isFinite(count)) {
    return undefined;
  }
  return count > 0 ? LAST_INSTANT : FIRST_INSTANT;
}

function rounded(value: Value): Value {
  const decimal = isFiniteNumber(value) ? Decimal.from(value) : undefined;
  return decimal !== undefined && decimal.scale > OPEN_SCALE ? decimal.withScale(OPEN_SCALE) : value;
}
