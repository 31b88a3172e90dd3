import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { CupelError } from "../../errors.js";
import { fileChunks, unpackedChunks } from "../../formats/file-bytes.js";
import type { FileSource, SourceFile } from "../source.js";
import { readCsv } from "./csv-file.js";
import { dateInName } from "./dated-names.js";
import { type FileFormat, formatByContent, formatByExtension } from "./file-formats.js";
import { readJson, readKcat } from "./json-file.js";
import { FileListing } from "./listing.js";
import type { Items, Reading } from "./reading.js";
import { checkEncoding, openText } from "./text.js";
import { readTypedRows } from "./typed-file.js";

const MAX_ITEMS_PER_CHUNK = 2000;

type SourceReading = Omit<Reading, "absolutePath" | "path" | "sizeBytes" | "earlierColumns">;

export async function openFiles(baseDir: string, pattern: string, source: SourceReading): Promise<FileSource> {
  const { settings } = source;
  if (settings.encoding !== undefined) {
    await checkEncoding(settings.encoding);
  }
  const listing = new FileListing(baseDir, pattern, settings.dated_names);
  return {
    list: () => listing.list(),
    read: ({ path, sizeBytes }: SourceFile, earlierColumns: readonly string[] = []) =>
      read({ ...source, absolutePath: resolve(baseDir, path), path, sizeBytes, earlierColumns }),
    isUnchanged: (file) => listing.isUnchanged(file),
    digest: (file: SourceFile) => digestOf(resolve(baseDir, file.path)),
  };
}

async function* read(reading: Reading): Items {
  const { path, settings } = reading;
  if (settings.dated_names && settings.format !== "kcat" && dateInName(path) === undefined) {
    throw new CupelError(
      `${path} has no date in its name, which \`dated_names\` needs. Rename it with a date such as 2024-01-31, year first.`,
    );
  }
  const format = settings.format ?? formatByExtension(path) ?? (await sniffFormat(reading));
  for await (const items of await itemsIn(format, reading)) {
    for (let start = 0; start < items.length; start += MAX_ITEMS_PER_CHUNK) {
      yield items.slice(start, start + MAX_ITEMS_PER_CHUNK);
    }
  }
}

async function itemsIn(format: FileFormat, reading: Reading): Promise<Items> {
  switch (format) {
    case "json":
      return readJson(reading);
    case "kcat":
      return readKcat(reading);
    case "csv":
      return readCsv(reading);
    case "avro": {
      const { readAvroContainer } = await import("../../formats/input/avro-container.js");
      return readTypedRows(readAvroContainer(reading.absolutePath, reading.decoder.decoding), reading);
    }
    case "parquet": {
      const { readParquet } = await import("../../formats/parquet/read-parquet.js");
      return readTypedRows(readParquet(reading.absolutePath, undefined, reading.decoder.decoding), reading);
    }
    default:
      throw new CupelError(`${format} files cannot be read.`);
  }
}

async function sniffFormat({ absolutePath, path, sizeBytes, settings }: Reading): Promise<FileFormat> {
  const text = await openText(unpackedChunks(absolutePath, sizeBytes), settings.encoding);
  await text.close();
  const format = text.head.length === 0 ? "json" : formatByContent(text.head);
  if (format === undefined) {
    throw new CupelError(
      `The name of ${path} does not tell its format. Set \`format\` to csv, json, parquet, avro or kcat, or narrow \`files\`.`,
    );
  }
  return format;
}

async function digestOf(path: string): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of fileChunks(path)) {
    hash.update(chunk);
  }
  return hash.digest("hex");
}
