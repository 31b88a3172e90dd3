import { randomUUID } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import type { Bookmark } from "../../engine/tables/cursor.js";
import type { TableEvent } from "../../engine/tables/events.js";
import { replaceWithDraft, syncFile } from "../../log/local/files.js";
import { quoteName, quoteText } from "../../sql/query-text.js";
import type { Database } from "./database.js";
import type { KeyedRow } from "./fill-table.js";

/** What a copy says of itself. It lies in the same file as the rows, so the two cannot part. */
export interface CopyLabel {
  readonly bookmark: Bookmark;
  readonly rowCount: number;
  /** As in `FilledTable`. */
  readonly schemaIds: readonly string[];
  readonly layout: string;
}

/** A table's rows as of a bookmark, in a DuckDB file that is open for reading, and the keys that have changed since. */
export class TableCopy {
  /** Of the events that have passed `noting`. */
  eventCount = 0;
  private readonly changedKeys: ReturnType<Database["newTable"]>;

  private constructor(
    private readonly database: Database,
    private readonly alias: string,
    readonly label: CopyLabel,
    /** By message key: the rows that settled the columns' types, less those that have changed since. */
    readonly samples: Map<string, KeyedRow>,
  ) {
    this.changedKeys = database.newTable();
  }

  /** Throws if the file is missing or damaged. Once it is open, it can be replaced or removed without harm. */
  static async open(database: Database, file: string): Promise<TableCopy> {
    const alias = newAlias(database);
    await database.run(`ATTACH ${quoteText(file)} AS ${alias} (TYPE duckdb, READ_ONLY)`);
    try {
      const [[label = ""] = []] = await database.texts(`FROM ${alias}.label`);
      const rows = await database.texts(`SELECT key, sample, flags FROM ${alias}.rows WHERE sample IS NOT NULL`);
      const samples = rows.map(([key = "", value = "", flags = ""]): [string, KeyedRow] => [
        key,
        { key, value, flags },
      ]);
      return new TableCopy(database, alias, JSON.parse(label), new Map(samples));
    } catch (error) {
      await database.run(`DETACH ${alias}`);
      throw error;
    }
  }

  /** Passes on the events since the bookmark, and notes which rows they replace. */
  async *noting(events: AsyncIterable<TableEvent[]>): AsyncGenerator<TableEvent[]> {
    const { database, changedKeys } = this;
    await database.run(`CREATE TABLE ${changedKeys.sql} (key VARCHAR)`);
    const appender = await database.connection.createAppender(changedKeys.name, changedKeys.schema);
    try {
      for await (const chunk of events) {
        for (const { key } of chunk) {
          appender.appendVarchar(key);
          appender.endRow();
          this.samples.delete(key);
        }
        this.eventCount += chunk.length;
        yield chunk;
      }
    } finally {
      appender.closeSync();
    }
  }

  /** The SQL for today's table, given a table of the same layout that has the samples and the changed rows. */
  async joinedWith(changed: string): Promise<string> {
    const { database, alias, changedKeys } = this;
    const replaced = database.newTable().sql;
    // The noted keys include those of hidden rows, so they must not stay where a query could read them.
    await database.run(`CREATE TABLE ${replaced} AS
        SELECT rowid AS id FROM ${alias}.rows SEMI JOIN ${changedKeys.sql} USING (key);
      DROP TABLE ${changedKeys.sql}`);
    return `(FROM ${changed} UNION ALL
      SELECT kept.* FROM ${alias}.rows AS kept ANTI JOIN ${replaced} ON kept.rowid = id WHERE sample IS NULL)`;
  }

  async close(): Promise<void> {
    await this.database.run(`DROP TABLE IF EXISTS ${this.changedKeys.sql}; DETACH ${this.alias}`);
  }
}

/** The file appears whole or not at all. It does not appear if, once it is written, it is no longer `isWanted`. */
export async function writeCopy(
  database: Database,
  rows: string,
  label: CopyLabel,
  file: string,
  isWanted: () => Promise<boolean>,
): Promise<void> {
  const draft = `${file}.${randomUUID()}`;
  const write = async (): Promise<boolean> => {
    const alias = newAlias(database);
    await database.run(`ATTACH ${quoteText(draft)} AS ${alias} (TYPE duckdb, STORAGE_VERSION 'latest')`);
    try {
      await database.run(`CREATE TABLE ${alias}.rows AS FROM ${rows};
        CREATE TABLE ${alias}.label AS SELECT ${quoteText(JSON.stringify(label))} AS json; CHECKPOINT ${alias}`);
    } finally {
      await database.run(`DETACH ${alias}`);
    }
    await syncFile(draft);
    return isWanted();
  };
  await mkdir(dirname(dirname(file)), { recursive: true });
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await replaceWithDraft(file, draft, write, [`${draft}.wal`]);
}

function newAlias(database: Database): string {
  return quoteName(`cupel copy ${database.newTable().name}`);
}
