import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CupelError, UsageError } from "../../errors.js";
import { fitsType } from "../../sql/values/conform.js";
import type { DataType, Field, Schema } from "../../values/schema.js";
import { ANY } from "../../values/types.js";
import { column, isRow, type Row, setColumn } from "../../values/value.js";
import { refineType, SchemaCache } from "./result-types.js";
import { importDefault, toValue } from "./user-values.js";

export interface TypedRow {
  readonly row: Row;
  readonly schema: Schema;
}

/** Null to skip the row. Throws whatever the user's function throws. */
export type Transform = (input: TypedRow, keyColumns: readonly string[]) => TypedRow | null;

type RowFunction = (row: Row) => unknown;

interface SourceTypes {
  readonly fields: ReadonlyMap<string, { readonly type: DataType; readonly fits: ReturnType<typeof fitsType> }>;
  readonly results: SchemaCache;
}

export async function loadTransform(path: string, baseDir: string): Promise<Transform> {
  const rowFunction = await importRowFunction(resolve(baseDir, path));
  const typesBySchema = new WeakMap<Schema, SourceTypes>();
  return (input, keyColumns) => {
    const row = run(rowFunction, input.row);
    if (row === null) {
      return null;
    }
    for (const name of keyColumns) {
      setColumn(row, name, column(input.row, name));
    }
    if (isDeepStrictEqual(row, input.row)) {
      return input;
    }
    const types = typesBySchema.get(input.schema) ?? sourceTypesOf(input.schema);
    typesBySchema.set(input.schema, types);
    return { row, schema: schemaOf(row, input, types) };
  };
}

async function importRowFunction(file: string): Promise<RowFunction> {
  const exported = await importDefault(file, "transform");
  if (typeof exported !== "function" || exported.constructor.name === "AsyncFunction") {
    throw new UsageError(`The default export of ${file} must be a function from a row to a row, and not async.`);
  }
  return exported as RowFunction;
}

function run(rowFunction: RowFunction, row: Row): Row | null {
  const result = rowFunction(toValue(row) as Row);
  if (result instanceof Promise) {
    // Left alone, its rejection would end the process.
    result.catch(() => undefined);
    throw new CupelError("It returned a promise. A row function must be synchronous.");
  }
  if (result !== null && !isRow(result)) {
    throw new CupelError("It must return a plain object, or null to skip the row.");
  }
  return toValue(result) as Row | null;
}

function sourceTypesOf(schema: Schema): SourceTypes {
  const fields = new Map(schema.fields.map(({ name, type }) => [name, { type, fits: fitsType(type, true) }]));
  return { fields, results: new SchemaCache() };
}

/** A column keeps its type while its value suits that. The rest get the type that their value needs. */
function schemaOf(row: Row, input: TypedRow, types: SourceTypes): Schema {
  const fields = Object.entries(row).map(([name, value]): Field => {
    const source = types.fields.get(name);
    const keepsType = source !== undefined && (value === null || source.fits(value));
    return { name, type: refineType(keepsType ? source.type : ANY, [value]) };
  });
  const listed = input.schema.complete
    ? fields
    : fields.filter(({ name, type }) => type !== ANY || types.fields.has(name));
  return types.results.get(JSON.stringify(listed), () =>
    // A function may give each row other columns, so the list is never known to be whole.
    isDeepStrictEqual(listed, input.schema.fields) ? input.schema : { fields: listed, complete: false },
  );
}
