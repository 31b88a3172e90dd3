import { existsSync } from "node:fs";
import { mkdir, readFile, utimes, writeFile } from "node:fs/promises";
import { basename, extname, join } from "node:path";
import { messageOf, UsageError } from "../../errors.js";
import type { FlowSource } from "../../flow/topology/plan.js";
import { type Bytes, encodeHeaders, Outbox } from "../../log/batches/outbox.js";
import type { Log } from "../../log/log.js";
import { Instant } from "../../values/instant.js";
import { toJson } from "../../values/json-writer.js";
import { column, type Row, type Value } from "../../values/value.js";
import { csvPrinter } from "../printers/csv.js";
import type { TestInput, TestMessage } from "./input.js";

export function timeOf(at: Instant | string | undefined): Instant | undefined {
  const time = typeof at === "string" ? Instant.parse(at) : at;
  if (at !== undefined && !(time !== undefined && time.epochMillis >= 0 && Number.isFinite(time.epochMillis))) {
    throw new UsageError("`at` needs a time from 1970 on, such as 2024-01-05 or 2024-01-05T10:00:00Z.");
  }
  return time;
}

export async function deliverToTopic(log: Log, topic: string, input: TestInput, time: Instant): Promise<void> {
  for (const { key = null, value, headers = {}, at } of await messagesOf(input)) {
    const outbox = new Outbox((timeOf(at) ?? time).epochMillis);
    outbox.to(topic, 0).add(bytesOf(key), bytesOf(value), encodeHeaders(headers));
    await log.append(outbox);
  }
}

/** Writes the input as a file of the kind that the source reads, so that it takes the same way in as real data. */
export async function deliverToFolder(
  folder: string,
  source: FlowSource,
  input: TestInput,
  time: Instant,
  defaultStem: string,
): Promise<void> {
  const pattern = source.files?.replace(/\.gz$/i, "") ?? "";
  const { contents, extension } = await fileOf(source, pattern, input, time);
  const name = input.name ?? (input.file === undefined ? defaultStem : input.file);
  const path = join(folder, basename(extname(name) === "" ? name + extension : name));
  if (existsSync(path) && source.overwrites !== "load") {
    throw new UsageError(`A file called ${basename(path)} was sent before. Give this one another \`name\`.`);
  }
  await mkdir(folder, { recursive: true });
  await writeFile(path, contents);
  await utimes(path, new Date(time.epochMillis), new Date(time.epochMillis));
}

async function fileOf(
  source: FlowSource,
  pattern: string,
  input: TestInput,
  time: Instant,
): Promise<{ contents: Bytes; extension: string }> {
  const isCsv = source.format === "csv" || (source.format === undefined && /\.(csv|tsv)$/i.test(pattern));
  const extension = isCsv ? ".csv" : ".jsonl";
  if (input.text !== undefined || input.file !== undefined) {
    return { contents: input.text ?? (await readInput(input.file ?? "")), extension };
  }
  if (source.format === "kcat") {
    const lines = (await messagesOf(input)).map((message, offset) => dumpLine(message, offset, time));
    return { contents: lines.join(""), extension };
  }
  if (input.rows === undefined) {
    throw new UsageError(
      `The source ${source.name} reads files, not messages. Send it \`rows\`, \`text\` or a \`file\`.`,
    );
  }
  const layout = [source.delimiter, source.header_row, source.footer_rows, source.encoding];
  if (layout.some((setting) => setting !== undefined)) {
    throw new UsageError(`The files of ${source.name} have a layout of their own. Send \`text\` or a \`file\` in it.`);
  }
  return { contents: isCsv ? csvOf(input.rows) : input.rows.map((row) => `${toJson(row)}\n`).join(""), extension };
}

async function messagesOf({ messages, rows, text, file }: TestInput): Promise<readonly TestMessage[]> {
  if (messages !== undefined || rows !== undefined) {
    return messages ?? rows?.map((value) => ({ value })) ?? [];
  }
  const lines = (text ?? (await readInput(file ?? "")).toString()).split(/\r?\n/);
  return lines.filter((line) => line.trim() !== "").map((value) => ({ value }));
}

async function readInput(file: string): Promise<Buffer> {
  try {
    return await readFile(file);
  } catch (error) {
    throw new UsageError(`Cannot read the test's input: ${messageOf(error)}`);
  }
}

function bytesOf(value: Value): Bytes | null {
  return value === null || typeof value === "string" || value instanceof Uint8Array ? value : toJson(value);
}

function dumpLine({ key = null, value, headers = {}, at }: TestMessage, offset: number, time: Instant): string {
  const textOf = (part: Value): string | null => (part === null ? null : Buffer.from(bytesOf(part) ?? "").toString());
  const ts = (timeOf(at) ?? time).epochMillis;
  const line = { topic: "test", partition: 0, offset, ts, headers: Object.entries(headers).flat() };
  return `${JSON.stringify({ ...line, key: textOf(key), payload: textOf(value) })}\n`;
}

function csvOf(rows: readonly Row[]): string {
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row)))];
  const cells = rows.map((row) => columns.map((name) => toJson(column(row, name))));
  return rows.length === 0 ? "" : csvPrinter(columns, false)(cells);
}
