import { type OutputCodec, type OutputRow, openCodec } from "../../../src/formats/output/codec.js";
import { parseDdl } from "../../../src/values/ddl.js";
import type { Field } from "../../../src/values/schema.js";

export async function codecFor(format: "avro" | "connect-json", url: string) {
  return (await openCodec(format, { url })) as OutputCodec;
}

export function row(value: string | null, types: string | Field[] = [], key = '{"id":1}'): OutputRow {
  return { key, value, schema: { fields: typeof types === "string" ? parseDdl(types) : types, complete: false } };
}
