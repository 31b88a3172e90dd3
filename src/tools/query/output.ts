import { randomUUID } from "node:crypto";
import { rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Cell } from "../../engine/tables/cells.js";
import { CupelError, messageOf } from "../../errors.js";
import { toJson } from "../../values/json-writer.js";
import { type PrintFormat, printRows } from "../printers/print.js";
import { writeParquet } from "./parquet.js";
import type { QueryResult } from "./result.js";

export type QueryFormat = PrintFormat | "parquet";

export function printResult(result: QueryResult, format: PrintFormat): AsyncGenerator<string> {
  return printRows({ columns: result.columns, chunks: cellsOf(result) }, format);
}

/** The file appears whole or not at all. */
export async function saveResult(result: QueryResult, format: QueryFormat, file: string): Promise<void> {
  const target = resolve(file);
  const partial = join(dirname(target), `.${basename(target).slice(0, 50)}.${randomUUID()}`);
  try {
    await (format === "parquet"
      ? writeParquet(result.database, result.relation, partial)
      : writeFile(partial, printResult(result, format)));
    await rename(partial, target);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    throw new CupelError(`Cannot write ${file}: ${messageOf(error).replaceAll(partial, target)}`);
  }
}

async function* cellsOf(result: QueryResult): AsyncGenerator<Cell[][]> {
  for await (const chunk of result.chunks()) {
    yield chunk.map((values) => values.map(toJson));
  }
}
