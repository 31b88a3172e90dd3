import { sparkMurmur3, sparkText, sparkXxhash64, type TypedValue } from "../../sql/spark-hash.js";
import type { DataType, Schema } from "../../values/schema.js";
import { column, type Row, type Value } from "../../values/value.js";

/** The hashes that tables migrated from Spark hold, as signed decimals. Different rows can share them. */
export function sparkHash(algorithm: "sparksneeze" | "murmur3", row: Row, names: string[], schema: Schema): string {
  const values = names.toSorted(byCodePoint).map((name): TypedValue => {
    const value = column(row, name);
    return [value, typeOf(value, schema.fields.find((field) => field.name === name)?.type)];
  });
  if (algorithm === "murmur3") {
    return String(sparkMurmur3(values));
  }
  const texts = values.filter(([value]) => value !== null).map(([value, type]) => sparkText(value, type));
  return String(sparkXxhash64([[texts.join("|"), { kind: "string" }]]));
}

/** Spark reads every untyped JSON integer as a BIGINT, which hashes differently from an INT. */
function typeOf(value: Value, declared: DataType = { kind: "any" }): DataType {
  return declared.kind === "any" && Number.isSafeInteger(value) ? { kind: "bigint" } : declared;
}

/** UTF-8 bytes sort as code points do, and UTF-16 code units do not. */
function byCodePoint(left: string, right: string): number {
  return Buffer.compare(Buffer.from(left), Buffer.from(right));
}
