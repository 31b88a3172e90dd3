import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Cell } from "../../engine/tables/cells.js";
import { CupelError, messageOf, RetriableError, rethrowUnless } from "../../errors.js";
import { openPath } from "../../formats/storage/open.js";
import type { StoragePath } from "../../formats/storage/storage.js";
import { replaceWithDraft } from "../../log/local/files.js";
import type { Logger } from "../../logger.js";
import { memoize } from "../../values/bounded-cache.js";
import { toJson } from "../../values/json-writer.js";
import { patiently } from "../../waiting.js";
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
  const write = async (): Promise<boolean> => {
    await (format === "parquet"
      ? writeParquet(result.database, result.relation, partial)
      : writeFile(partial, printResult(result, format)));
    return true;
  };
  try {
    await replaceWithDraft(target, partial, write);
  } catch (error) {
    throw new CupelError(`Cannot write ${file}: ${messageOf(error).replaceAll(partial, target)}`);
  }
}

/** Through a file in the database's own folder, so that a store that is away is waited for without a second query. */
export async function uploadResult(
  result: QueryResult,
  format: QueryFormat,
  target: StoragePath,
  logger: Logger,
): Promise<void> {
  const copy = join(result.database.folder, randomUUID());
  await saveResult(result, format, copy);
  const warnOnce = memoize((message) => logger.warn({}, `${message} The result waits for it.`));
  const upload = (): Promise<void> =>
    target.write(openPath(copy).chunks()).catch((error: unknown) => {
      rethrowUnless(error, RetriableError);
      warnOnce(error.message);
      throw error;
    });
  await patiently(upload, logger, new AbortController().signal);
}

async function* cellsOf(result: QueryResult): AsyncGenerator<Cell[][]> {
  for await (const chunk of result.chunks()) {
    yield chunk.map((values) => values.map(toJson));
  }
}
