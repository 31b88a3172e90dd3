import type { DuckDBType, DuckDBValue } from "@duckdb/node-api";
import { UsageError } from "../../errors.js";
import { toValue } from "../../flow/rules/user-values.js";
import { parseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import { columnTypeOf } from "./column-types.js";
import { Profile } from "./profile.js";

/** What `$name` stands for in a query. */
export type QueryParameters = Readonly<Record<string, unknown>>;

/** Values reach DuckDB beside the SQL, never inside it. */
export function bindParameters(
  wanted: ReadonlySet<string>,
  given: QueryParameters,
): [values: Record<string, DuckDBValue>, types: Record<string, DuckDBType>] {
  const bound = [...wanted].map((name) => {
    const entry = Object.entries(given).find(([other]) => other.toLowerCase() === name);
    if (entry === undefined) {
      throw new UsageError(`The query uses the parameter $${name}, which has no value.`);
    }
    const value = toValue(entry[1]);
    const profile = new Profile(Number.isInteger(value) ? { kind: "int" } : undefined);
    profile.observe(value);
    const { type, convert } = columnTypeOf(profile);
    return { name, type, value: convert(parseJson(toJson(value))) };
  });
  return [
    Object.fromEntries(bound.map(({ name, value }) => [name, value])),
    Object.fromEntries(bound.map(({ name, type }) => [name, type])),
  ];
}
