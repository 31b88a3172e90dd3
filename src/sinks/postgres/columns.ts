import type { DataType, Field } from "../../values/schema.js";
import { quoted } from "./names.js";

export interface PostgresColumn {
  /** As the rows have it. */
  readonly name: string;
  readonly sqlType: string;
}

const SQL_TYPES: Readonly<Record<DataType["kind"], string>> = {
  string: "text",
  boolean: "boolean",
  tinyint: "smallint",
  smallint: "smallint",
  int: "integer",
  bigint: "bigint",
  // JSON may carry more digits than a `real` keeps.
  float: "double precision",
  double: "double precision",
  decimal: "numeric",
  date: "date",
  timestamp: "timestamptz",
  binary: "bytea",
  any: "jsonb",
  array: "jsonb",
  map: "jsonb",
  struct: "jsonb",
};

export function postgresColumn({ name, type }: Field): PostgresColumn {
  const isSized = type.kind === "decimal" && type.precision !== undefined && type.scale !== undefined;
  return { name, sqlType: isSized ? `numeric(${type.precision},${type.scale})` : SQL_TYPES[type.kind] };
}

/** The clauses of an ALTER TABLE. Columns that someone else added are in neither list, and so stay. */
export function alterations(before: readonly PostgresColumn[], after: readonly PostgresColumn[]): string[] {
  const oldTypes = new Map(before.map(({ name, sqlType }) => [name, sqlType]));
  const kept = new Set(after.map(({ name }) => name));
  const drops = before.filter(({ name }) => !kept.has(name)).map(({ name }) => `DROP COLUMN IF EXISTS ${quoted(name)}`);
  const changes = after.flatMap(({ name, sqlType }) => {
    const [column, oldType] = [quoted(name), oldTypes.get(name)];
    if (oldType === undefined) {
      return [`ADD COLUMN ${column} ${sqlType}`];
    }
    return oldType === sqlType ? [] : [`ALTER ${column} TYPE ${sqlType} USING ${converted(column, oldType, sqlType)}`];
  });
  return [...drops, ...changes];
}

/** An old value must come out as it would if it were written now. */
function converted(column: string, from: string, to: string): string {
  const text = textForm(column, from);
  if (to === "jsonb") {
    return `to_jsonb(${from === "timestamptz" || from === "bytea" ? text : column})`;
  }
  return `(${text})::${to}`;
}

function textForm(column: string, sqlType: string): string {
  if (sqlType === "timestamptz") {
    return `coalesce(to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), ${column}::text)`;
  }
  return sqlType === "bytea" ? `replace(encode(${column}, 'base64'), chr(10), '')` : `${column}::text`;
}
