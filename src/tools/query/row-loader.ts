import { appendFile, open, rm } from "node:fs/promises";
import { join } from "node:path";
import { DuckDBDataChunk, type DuckDBValue, VARCHAR } from "@duckdb/node-api";
import { getOrCreate } from "../../values/collections.js";
import { parseJson } from "../../values/json-reader.js";
import type { DataType } from "../../values/schema.js";
import { column, type Row } from "../../values/value.js";
import { type ColumnType, columnTypeOf } from "./column-types.js";
import { type Database, explain } from "./database.js";
import { typeSql } from "./parquet.js";
import { Profile } from "./profile.js";

/** A DuckDB chunk holds at most 2,048. */
const CHUNK_ROWS = 2048;
const CHUNK_CHARACTERS = 4 * 1024 * 1024;
// JSON text has no bare control characters.
const FIELD_END = "\x01";
const ROW_END = "\x02";

export interface InputRow {
  /** With its types. */
  readonly row: Row;
  readonly json: string;
  readonly flags: string;
}

/** A table with the columns `flags`, `c0`, `c1` and so on. */
export interface LoadedRows {
  readonly sql: string;
  readonly rowCount: number;
}

/** Fills a table. Its types follow from all the rows, so these wait in a file until the last one is seen. */
export class RowLoader {
  private readonly profiles = new Map<string, Profile>();
  private readonly table: ReturnType<Database["newTable"]>;
  private readonly file: string;
  private readonly chunkSizesBytes: number[] = [];
  private pending: string[] = [];
  private pendingCharacters = 0;
  private rowCount = 0;

  constructor(
    private readonly database: Database,
    private readonly declaredTypeOf: (name: string) => DataType | undefined = () => undefined,
  ) {
    this.table = database.newTable();
    this.file = join(database.folder, `${this.table.name}.rows`);
  }

  /** Those that the rows showed so far. */
  get columns(): string[] {
    return [...this.profiles.keys()];
  }

  async add(rows: readonly InputRow[]): Promise<void> {
    for (const { row, json, flags } of rows) {
      for (const name of Object.keys(row)) {
        this.profileOf(name).observe(column(row, name));
      }
      this.rowCount++;
      this.pendingCharacters += json.length;
      if (this.pending.push(flags + FIELD_END + json) === CHUNK_ROWS || this.pendingCharacters > CHUNK_CHARACTERS) {
        await this.spool();
      }
    }
  }

  async finish(names: readonly string[]): Promise<LoadedRows> {
    await this.spool();
    const { database, table } = this;
    const columns = names.map((name) => ({ name, ...columnTypeOf(this.profileOf(name)) }));
    const definitions = ["flags VARCHAR", ...columns.map(({ type }, index) => `c${index} ${typeSql(type)}`)];
    await database.run(`CREATE TABLE ${table.sql} (${definitions.join(", ")})`);
    const types = [VARCHAR, ...columns.map(({ type }) => type)];
    const appender = await database.connection.createAppender(table.name, table.schema);
    try {
      // One chunk serves for all, since its native memory is only freed by the garbage collector.
      const chunk = DuckDBDataChunk.create(types);
      for await (const lines of this.spooledChunks()) {
        chunk.reset();
        chunk.setRows(lines.map((line) => convertLine(line, columns)));
        appender.appendDataChunk(chunk);
      }
      appender.closeSync();
    } catch (error) {
      explain(error);
    }
    return { sql: table.sql, rowCount: this.rowCount };
  }

  private profileOf(name: string): Profile {
    return getOrCreate(this.profiles, name, () => new Profile(this.declaredTypeOf(name)));
  }

  private async spool(): Promise<void> {
    const bytes = Buffer.from(this.pending.join(ROW_END));
    this.pending = [];
    this.pendingCharacters = 0;
    await appendFile(this.file, bytes);
    this.chunkSizesBytes.push(bytes.length);
  }

  private async *spooledChunks(): AsyncGenerator<string[]> {
    const file = await open(this.file);
    try {
      for (const sizeBytes of this.chunkSizesBytes.filter((size) => size > 0)) {
        const { buffer } = await file.read(Buffer.allocUnsafe(sizeBytes));
        yield buffer.toString().split(ROW_END);
      }
    } finally {
      await file.close();
      await rm(this.file);
    }
  }
}

function convertLine(line: string, columns: readonly (ColumnType & { name: string })[]): DuckDBValue[] {
  const flagsEnd = line.indexOf(FIELD_END);
  const row = parseJson(line.slice(flagsEnd + 1)) as Row;
  return [line.slice(0, flagsEnd), ...columns.map(({ name, convert }) => convert(column(row, name)))];
}
