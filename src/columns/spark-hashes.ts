import { xxh64Bytes } from "../values/hash.js";
import type { Schema } from "../values/schema.js";
import { column, type Row } from "../values/value.js";

const SPARK_SEED = 42n;

export function sparkHash(_algorithm: "sparksneeze" | "murmur3", row: Row, names: string[], _schema: Schema): string {
  const values = names.toSorted().map((name) => column(row, name));
  const text = values.filter((value) => value !== null).join("|");
  return String(BigInt.asIntN(64, xxh64Bytes(Buffer.from(text), SPARK_SEED)));
}
