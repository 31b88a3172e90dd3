import { BadInputError, outcomeOf } from "../../errors.js";
import { contextText } from "../../formats/input/file-rows.js";
import type { Datum, TypedRows } from "../../formats/input/format.js";
import { tooLarge } from "../../formats/input/format.js";
import { MAX_INPUT_BYTES } from "../../limits.js";
import { toJson } from "../../values/json-writer.js";
import type { Schema } from "../../values/schema.js";
import { isRow, type Value } from "../../values/value.js";
import type { FileItem } from "../source.js";
import { type Items, type Reading, unreadableItem } from "./reading.js";

/** The items of a file that describes its own types. Its rows have no bytes of their own, so JSON stands in. */
export async function* readTypedRows(rows: TypedRows, { decoder }: Pick<Reading, "decoder">): Items {
  let line = 0;
  let described: { schema: Schema | undefined; context: string } | undefined;
  const itemOf = (datum: Datum): FileItem => {
    const { value, schema } = datum;
    line++;
    if (leastBytes(value) > MAX_INPUT_BYTES) {
      return unreadableItem(line, tooLarge());
    }
    if (described === undefined || described.schema !== schema) {
      described = { schema, context: contextText({ kind: "typed", schema }) };
    }
    const { context } = described;
    const outcome = outcomeOf(() => decoder.decodeDatum({ value: copyOf(value), schema }, null));
    return { line, outcome, raw: () => ({ key: null, value: Buffer.from(toJson(value)), context }) };
  };
  try {
    for await (const batch of rows) {
      yield batch.map(itemOf);
    }
  } catch (error) {
    if (!(error instanceof BadInputError)) {
      throw error;
    }
    yield [unreadableItem(line + 1, error)];
  }
}

/** Decoding changes a row in place, which an envelope may hold one level down. */
function copyOf(value: Value): Value {
  if (!isRow(value)) {
    return value;
  }
  const copy = { ...value };
  for (const name in copy) {
    const member = copy[name];
    if (isRow(member) && name !== "__proto__") {
      copy[name] = { ...member };
    }
  }
  return copy;
}

/** No more than the value's size as JSON. */
export function leastBytes(value: Value): number {
  if (typeof value === "string" || value instanceof Uint8Array) {
    return value.length;
  }
  if (Array.isArray(value) || isRow(value)) {
    return Object.values(value).reduce((sum: number, item) => sum + leastBytes(item) + 1, 0);
  }
  return 1;
}
