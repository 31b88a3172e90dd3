import { isDeepStrictEqual } from "node:util";
import { parseExpression } from "../../sql/expression.js";
import { conversion, keepingNull } from "../../sql/values/cast.js";
import { entering, leaving } from "../../sql/values/conform.js";
import { nameToDdl } from "../../values/ddl.js";
import { parseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import { reviveRow } from "../../values/revive.js";
import type { DataType, Schema } from "../../values/schema.js";
import { column, type Value } from "../../values/value.js";
import type { Cell, LayoutContext } from "./context.js";
import type { SystemColumn } from "./model.js";

type Cast = (value: Value) => Value;

/** Throws at once if no value of the one type can become the other. */
export function compileCast(from: DataType, to: DataType): Cast {
  if (to.kind === "any" || isDeepStrictEqual(from, to)) {
    return (value) => value;
  }
  const [enter, convert, leave] = [keepingNull(entering(from)), keepingNull(conversion(from, to)), leaving(to)];
  return (value) => leave(convert(enter(value)));
}

/** Casts a cell's JSON. What cannot be cast becomes null. */
export function jsonCaster(from: DataType, to: DataType): (json: string) => string {
  const cast = compileCast(from, to);
  const fields = [{ name: "cell", type: from }];
  return (json) => orNull(() => cast(column(reviveRow({ cell: parseJson(json) }, fields), "cell")));
}

/** The SQL that fills a column, if any does. */
export function sqlOf({ expression, sourceColumn }: SystemColumn): string | undefined {
  return sourceColumn === undefined ? expression : nameToDdl(sourceColumn);
}

/** A row for which the expression or its cast fails gets null. */
export function expressionCell(definition: SystemColumn, context: LayoutContext): Cell {
  const expression = parseExpression(sqlOf(definition) ?? "NULL");
  const naming = context.asCalledIn?.(expression.columns);
  const casts = new WeakMap<Schema, Cast>();
  return (facts) =>
    orNull(() => {
      const schema = naming?.schema(facts.schema) ?? facts.schema;
      const cast = casts.get(schema) ?? compileCast(expression.typeIn(schema), definition.type);
      casts.set(schema, cast);
      return cast(expression.bind(schema)(naming?.row(facts.values()) ?? facts.values(), facts));
    });
}

function orNull(compute: () => Value): string {
  try {
    return toJson(compute());
  } catch {
    return "null";
  }
}
