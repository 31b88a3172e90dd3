import { assert } from "../../errors.js";
import type { Row, Value } from "../../values/value.js";
import { type Database, explain } from "./database.js";
import { fromDuckDb } from "./result-values.js";

/** The rows of a query that has run to its end. They lie in the database, and can be read until it is closed. */
export class QueryResult {
  private constructor(
    readonly database: Database,
    /** How SQL names the rows. */
    readonly relation: string,
    readonly columns: readonly string[],
    readonly rowCount: number,
  ) {}

  static async of(database: Database, relation: string): Promise<QueryResult> {
    const columns = (await database.columnsOf(relation)).map(({ name }) => name);
    const [rowCount = 0] = await database.counts(`SELECT count(*) FROM ${relation}`);
    return new QueryResult(database, relation, columns, rowCount);
  }

  /** It has its own connection, since another query would end its stream. */
  async *chunks(): AsyncGenerator<Value[][]> {
    const connection = await this.database.connect();
    let readCount = 0;
    try {
      const stream = await connection.stream(`FROM ${this.relation}`).catch(explain);
      for await (const rows of stream.yieldRows()) {
        readCount += rows.length;
        yield rows.map((row) => row.map(fromDuckDb));
      }
      assert(readCount === this.rowCount, "DuckDB ended a result early");
    } finally {
      this.database.disconnect(connection);
    }
  }

  async *rows(): AsyncGenerator<Row> {
    for await (const chunk of this.chunks()) {
      yield* chunk.map((values) =>
        Object.fromEntries(this.columns.map((name, index) => [name, values[index] ?? null])),
      );
    }
  }
}
