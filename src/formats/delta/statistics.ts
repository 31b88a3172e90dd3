import { compareValues, extremeOf } from "../../sql/values/compare.js";
import type { Decimal } from "../../values/decimal.js";
import { toJson } from "../../values/json-writer.js";
import type { DataType, Field } from "../../values/schema.js";
import { isNested } from "../../values/types.js";
import { column, type Row, setColumn, type Value } from "../../values/value.js";

const MAX_BOUND_CHARACTERS = 32;
const LAST_CHARACTER = "\u{10ffff}";
/** Some readers parse a bound as a double. */
const MAX_EXACT_DIGITS = 15;

/** The `stats` of a data file. Readers skip files by them, so a bound that might be misread is left out. */
export function statisticsOf(fields: readonly Field[], rows: readonly Row[]): string {
  const [minValues, maxValues, nullCount]: [Row, Row, Row] = [{}, {}, {}];
  for (const { name, type } of fields.filter((field) => !isNested(field.type))) {
    const values = rows.map((row) => column(row, name)).filter((value) => value !== null);
    setColumn(nullCount, name, rows.length - values.length);
    const bounds = values.length > 0 ? boundsOf(values, type) : undefined;
    if (bounds !== undefined) {
      setColumn(minValues, name, bounds[0]);
      setColumn(maxValues, name, bounds[1]);
    }
  }
  return toJson({ numRecords: rows.length, minValues, maxValues, nullCount });
}

function boundsOf(values: readonly Value[], type: DataType): [Value, Value] | undefined {
  const [least, greatest] = [extremeOf(values, -1), extremeOf(values, 1)];
  const provided = (isSafe: (bound: Value) => boolean): [Value, Value] | undefined =>
    isSafe(least) && isSafe(greatest) ? [least, greatest] : undefined;
  switch (type.kind) {
    case "string":
      return textBounds(least as string, greatest as string);
    case "float":
    case "double":
      return provided(Number.isFinite);
    case "decimal":
      return provided((bound) => String((bound as Decimal).unscaled).length <= MAX_EXACT_DIGITS);
    case "date":
    case "timestamp":
      return provided((bound) => /^(?!0000)\d{4}-/.test(String(bound)));
    case "binary":
      return undefined;
    default:
      return [least, greatest];
  }
}

function textBounds(least: string, greatest: string): [string, string] | undefined {
  const startOf = (text: string): string =>
    [...text.slice(0, 2 * MAX_BOUND_CHARACTERS)].slice(0, MAX_BOUND_CHARACTERS).join("");
  const upper = startOf(greatest) === greatest ? greatest : startOf(greatest) + LAST_CHARACTER;
  return compareValues(upper, greatest) >= 0 ? [startOf(least), upper] : undefined;
}
