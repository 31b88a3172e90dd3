import { rmSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { type DuckDBConnection, DuckDBInstance, type DuckDBType } from "@duckdb/node-api";
import { CupelError, messageOf, UsageError } from "../../errors.js";
import { DEFAULT_QUERY_MEMORY_MEBIBYTES } from "../../limits.js";
import { quoteText } from "../../sql/query-text.js";

const MEBIBYTES_PER_THREAD = 256;
/** DuckDB's own catalog, `memory`, would clash with a flow of that name. */
const CATALOG = '"cupel scratch"';
const USAGE_FAULT = /^(?:Parser|Binder|Catalog|Syntax) Error/m;

export interface DatabaseOptions {
  /** What DuckDB may use. The rest goes to a temporary folder. */
  readonly memoryMebibytes?: number | undefined;
  /** What paths in the SQL are relative to, besides the working folder. */
  readonly baseDir?: string | undefined;
}

export interface Column {
  readonly name: string;
  readonly type: DuckDBType;
}

/** A DuckDB database that spills to a temporary folder, and goes when it is closed. */
export class Database {
  private tableCount = 0;
  private readonly otherConnections = new Set<DuckDBConnection>();

  private constructor(
    readonly folder: string,
    readonly memoryMebibytes: number,
    readonly connection: DuckDBConnection,
    private readonly instance: DuckDBInstance,
    private readonly removeNow: () => void,
  ) {
    process.prependListener("exit", this.interrupt);
  }

  /** A process that exits waits for the statements that are running, however long they take. */
  private readonly interrupt = (): void => {
    for (const connection of [this.connection, ...this.otherConnections]) {
      connection.interrupt();
    }
  };

  static async open({ memoryMebibytes = DEFAULT_QUERY_MEMORY_MEBIBYTES, baseDir }: DatabaseOptions): Promise<Database> {
    const folder = await mkdtemp(join(tmpdir(), "cupel-query-"));
    // A closed pipe or an interrupt ends the process without unwinding.
    const removeNow = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    process.on("exit", removeNow);
    const threads = Math.min(availableParallelism(), Math.ceil(memoryMebibytes / MEBIBYTES_PER_THREAD));
    const instance = await DuckDBInstance.create(":memory:", {
      memory_limit: `${memoryMebibytes}MiB`,
      threads: String(threads),
      temp_directory: join(folder, "spill"),
      autoinstall_known_extensions: "false",
      autoload_known_extensions: "false",
      allow_persistent_secrets: "false",
    });
    const database = new Database(folder, memoryMebibytes, await instance.connect(), instance, removeNow);
    await database.run(`SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian';
      ATTACH ':memory:' AS ${CATALOG}; USE ${CATALOG}; DETACH memory;
      SET file_search_path = ${quoteText(baseDir ?? "")}; SET lock_configuration = true;
      CREATE SCHEMA "cupel store"`);
    return database;
  }

  /** Where an internal table goes: out of the way of the names that users write. */
  newTable(): { readonly schema: string; readonly name: string; readonly sql: string } {
    const name = `t${++this.tableCount}`;
    return { schema: "cupel store", name, sql: `"cupel store".${name}` };
  }

  async connect(): Promise<DuckDBConnection> {
    const connection = await this.instance.connect();
    this.otherConnections.add(connection);
    await connection.run(`USE ${CATALOG}`);
    return connection;
  }

  disconnect(connection: DuckDBConnection): void {
    this.otherConnections.delete(connection);
    connection.closeSync();
  }

  async run(...args: Parameters<DuckDBConnection["run"]>): Promise<void> {
    await this.connection.run(...args).catch(explain);
  }

  async columnsOf(relation: string): Promise<Column[]> {
    const result = await this.connection.run(`FROM ${relation} LIMIT 0`).catch(explain);
    return result.columnNames().map((name, index) => ({ name, type: result.columnType(index) }));
  }

  /** The first row of a query that gives counts. */
  async counts(sql: string): Promise<number[]> {
    const result = await this.connection.runAndReadAll(sql).catch(explain);
    return (result.getRows()[0] ?? []).map(Number);
  }

  /** The rows of a query that gives a little text. */
  async texts(sql: string): Promise<string[][]> {
    const result = await this.connection.runAndReadAll(sql).catch(explain);
    return result.getRows().map((row) => row.map(String));
  }

  async close(): Promise<void> {
    process.off("exit", this.interrupt);
    this.connection.closeSync();
    this.instance.closeSync();
    await rm(this.folder, { recursive: true, force: true });
    process.off("exit", this.removeNow);
  }
}

/** True if a block of a database file has failed its checksum. */
export function isDamage(error: unknown): boolean {
  return /^IO Error: Corrupt database file/m.test(messageOf(error));
}

/** Throws DuckDB's error as one that is shown without a stack trace. */
export function explain(error: unknown): never {
  // The command would show the tabs before DuckDB's candidates as escapes.
  const message = messageOf(error)
    .replace(/^Failed to extract statements: /, "")
    .replace(/^\t/gm, "  ");
  if (/Out of Memory|could not allocate|failed to (?:pin|allocate)/i.test(message)) {
    throw new CupelError(`${message.split("\n")[0]}. Raise --memory, or free space in the temporary folder.`);
  }
  if (/\bINSTALL \w+/.test(message)) {
    throw new UsageError(`${message.split("\n")[0]}\nCupel loads no DuckDB extensions but json, parquet and icu.`);
  }
  throw USAGE_FAULT.test(message) ? new UsageError(message) : new CupelError(message);
}
