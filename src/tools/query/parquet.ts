import { type DuckDBType, DuckDBTypeId } from "@duckdb/node-api";
import { quoteName, quoteText } from "../../sql/query-text.js";
import type { Database } from "./database.js";

/** DuckDB would write the wide integers as doubles, and cut intervals to milliseconds. */
const STAND_INS: ReadonlyMap<DuckDBTypeId, string> = new Map([
  [DuckDBTypeId.HUGEINT, "DECIMAL(38,0)"],
  [DuckDBTypeId.UHUGEINT, "DECIMAL(38,0)"],
  [DuckDBTypeId.BIGNUM, "VARCHAR"],
  [DuckDBTypeId.INTERVAL, "VARCHAR"],
  [DuckDBTypeId.TIME_TZ, "VARCHAR"],
  [DuckDBTypeId.ENUM, "VARCHAR"],
]);

/** A row group is built in memory, so it is smaller where that is scarce. */
const GROUP_ROWS_PER_MEBIBYTE = 64;
const MAX_GROUP_ROWS = 122_880;

export async function writeParquet(database: Database, relation: string, file: string): Promise<void> {
  const items = (await database.columnsOf(relation)).map(({ name, type }) => {
    const stored = typeSql(type, STAND_INS);
    return stored === type.toString() ? quoteName(name) : `CAST(${quoteName(name)} AS ${stored}) AS ${quoteName(name)}`;
  });
  const groupRows = Math.min(database.memoryMebibytes * GROUP_ROWS_PER_MEBIBYTE, MAX_GROUP_ROWS);
  const options = `FORMAT parquet, ROW_GROUP_SIZE ${groupRows}`;
  await database.run(`COPY (SELECT ${items.join(", ")} FROM ${relation}) TO ${quoteText(file)} (${options})`);
}

export function typeSql(type: DuckDBType, standIns: ReadonlyMap<DuckDBTypeId, string> = new Map()): string {
  const inner = (part: DuckDBType): string => typeSql(part, standIns);
  switch (type.typeId) {
    case DuckDBTypeId.LIST:
    case DuckDBTypeId.ARRAY:
      return `${inner(type.valueType)}[]`;
    case DuckDBTypeId.MAP:
      return `MAP(${inner(type.keyType)}, ${inner(type.valueType)})`;
    case DuckDBTypeId.STRUCT: {
      const fields = type.entryTypes.map(
        (entry, index) => `${quoteName(type.entryNames[index] ?? "")} ${inner(entry)}`,
      );
      // A tuple has no names to store its fields under.
      return type.entryNames.includes("") ? "VARCHAR" : `STRUCT(${fields.join(", ")})`;
    }
    default:
      return standIns.get(type.typeId) ?? (type.alias === "JSON" ? "JSON" : type.toString());
  }
}
