import { parseExpression, SqlError } from "../../src/sql/expression.js";
import { toCanonical } from "../../src/values/canonical.js";
import { parseDdl } from "../../src/values/ddl.js";
import { parseJson } from "../../src/values/json-reader.js";
import { toJson } from "../../src/values/json-writer.js";
import { reviveRow } from "../../src/values/revive.js";
import type { Schema } from "../../src/values/schema.js";
import type { Row, Value } from "../../src/values/value.js";

export const CONTEXT = { receivedAt: "2025-06-07T08:09:10.111213Z" };

export function schemaOf(ddl: string): Schema {
  return { fields: parseDdl(ddl), complete: true };
}

/** The first line has a `schema` and a `row`. Each later one has `sql`, and a `value` or an `error`. */
export function readAnswers(text: string) {
  const [head, ...lines] = text
    .trim()
    .split("\n")
    .map((line) => parseJson(line) as Row);
  const schema = schemaOf(head.schema as string);
  const answers = lines.map((line) => ({
    sql: line.sql as string,
    type: line.type as string | undefined,
    outcome: line.error === undefined ? comparable(line.value) : `error ${line.error}`,
  }));
  return { schema, row: reviveRow(head.row as Row, schema.fields), answers };
}

export function comparable(value: Value) {
  return toCanonical(parseJson(toJson(value)));
}

/** The value as canonical JSON, or `error` and the error's class without its subclass. */
export function outcomeOf(sql: string, row: Row, schema: Schema) {
  try {
    return comparable(parseExpression(sql).bind(schema)(row, CONTEXT));
  } catch (error) {
    if (error instanceof SqlError) {
      return `error ${error.errorClass.split(".")[0]}`;
    }
    throw error;
  }
}
