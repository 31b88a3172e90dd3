import { CupelError, UsageError } from "../../errors.js";
import { importDefault, toValue } from "../../flow/rules/user-values.js";
import { distinctNames, quoteName } from "../../sql/query-text.js";
import { collect } from "../../values/collections.js";
import { toJson } from "../../values/json-writer.js";
import { isRow, type Row } from "../../values/value.js";
import { QueryResult } from "../query/result.js";
import { RowLoader } from "../query/row-loader.js";
import type { Workspace } from "../query/workspace.js";
import type { StepContext, StepFunction } from "./module-api.js";
import type { Period } from "./period.js";

export async function importStep(file: string): Promise<StepFunction> {
  const exported = await importDefault(file, "step");
  if (typeof exported !== "function") {
    throw new UsageError(`The default export of ${file} must be a function that returns a query or rows.`);
  }
  return exported as StepFunction;
}

/** Undefined if the function returned nothing, and "no rows" if that is all that is known of its result. */
export async function runModule(
  stepFunction: StepFunction,
  workspace: Workspace,
  period: Period | undefined,
): Promise<QueryResult | "no rows" | undefined> {
  const stream: StepContext["stream"] = async function* (sql, parameters) {
    yield* (await workspace.query(sql, { ...period, ...parameters })).rows();
  };
  const query: StepContext["query"] = (sql, parameters) => collect(stream(sql, parameters));
  const output = await stepFunction({ period, query, stream });
  if (output === undefined) {
    return undefined;
  }
  if (typeof output === "string") {
    return workspace.query(output, period);
  }
  if (!(Symbol.iterator in Object(output) || Symbol.asyncIterator in Object(output))) {
    throw new CupelError("Its function must return a query as text, or an array or iterable of rows.");
  }
  return loadRows(output, workspace);
}

async function loadRows(
  rows: Iterable<object> | AsyncIterable<object>,
  { database }: Workspace,
): Promise<QueryResult | "no rows"> {
  const loader = new RowLoader(database);
  for await (const given of rows) {
    if (!isRow(given) || Object.keys(given).length === 0) {
      throw new CupelError("Each of its rows must be a plain object with at least one column.");
    }
    const row = toValue(given) as Row;
    await loader.add([{ row, json: toJson(row), flags: "" }]);
  }
  const { columns } = loader;
  if (columns.length === 0) {
    return "no rows";
  }
  const { sql } = await loader.finish(columns);
  const items = distinctNames(columns).map((name, index) => `c${index} AS ${quoteName(name)}`);
  return QueryResult.of(database, `(SELECT ${items.join(", ")} FROM ${sql})`);
}
