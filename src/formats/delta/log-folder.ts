import { open, readdir } from "node:fs/promises";
import { join } from "node:path";
import { z } from "zod";
import { CupelError, messageOf } from "../../errors.js";
import { parseJson } from "../../values/json-reader.js";
import { readParquet } from "../parquet/read-parquet.js";
import { type Action, action } from "./actions.js";

const LOG_FILE = /^(\d{20})\.(?:(json)|checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet|(checkpoint\.[\da-f-]{36}\.\w+))$/;
const CHECKPOINT_COLUMNS = ["add", "remove", "metaData", "protocol", "txn"];

export interface LogListing {
  readonly commits: ReadonlySet<number>;
  /** The names of the parts of each whole checkpoint, oldest first. */
  readonly checkpoints: ReadonlyMap<number, readonly string[]>;
  readonly hasV2Checkpoints: boolean;
  /** -1 where there is no table. */
  readonly newestVersion: number;
}

export function logPath(folder: string, name: string = ""): string {
  return join(folder, "_delta_log", name);
}

export function logFileName(version: number, extension: "json" | "checkpoint.parquet"): string {
  return `${String(version).padStart(20, "0")}.${extension}`;
}

export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

export async function listLog(folder: string): Promise<LogListing> {
  const names = await readdir(logPath(folder)).catch((error: unknown): string[] => {
    if (hasCode(error, "ENOENT")) {
      return [];
    }
    throw new CupelError(`Cannot read the Delta table ${folder}: ${messageOf(error)}. Check the path and its rights.`);
  });
  const commits = new Set<number>();
  const checkpoints = new Map<number, string[]>();
  const partsSoFar = new Map<string, string[]>();
  let hasV2Checkpoints = false;
  let newestVersion = -1;
  for (const name of names.sort()) {
    const [, digits, json, partCount = "1", v2] = LOG_FILE.exec(name) ?? [];
    const version = Number(digits);
    if (json !== undefined) {
      commits.add(version);
      newestVersion = version;
    } else if (v2 !== undefined) {
      hasV2Checkpoints = true;
    } else if (digits !== undefined) {
      const parts = [...(partsSoFar.get(`${version} ${partCount}`) ?? []), name];
      partsSoFar.set(`${version} ${partCount}`, parts);
      if (parts.length === Number(partCount)) {
        checkpoints.set(version, parts);
        newestVersion = version;
      }
    }
  }
  return { commits, checkpoints, hasV2Checkpoints, newestVersion };
}

export async function* readCommit(folder: string, version: number): AsyncGenerator<Action> {
  const path = logPath(folder, logFileName(version, "json"));
  const file = await open(path).catch((error: unknown) => {
    throw unreadable(path, error);
  });
  try {
    for await (const line of file.readLines()) {
      if (line.trim() !== "") {
        yield action.parse(parseJson(line));
      }
    }
  } catch (error) {
    throw unreadable(path, error);
  } finally {
    await file.close();
  }
}

export async function* readCheckpoint(folder: string, parts: readonly string[]): AsyncGenerator<Action> {
  for (const path of parts.map((name) => logPath(folder, name))) {
    try {
      for await (const rows of readParquet(path, CHECKPOINT_COLUMNS)) {
        yield* rows.map(({ value }) => action.parse(value));
      }
    } catch (error) {
      throw unreadable(path, error);
    }
  }
}

function unreadable(path: string, error: unknown): CupelError {
  const reason =
    error instanceof z.ZodError ? `${error.issues[0]?.path.join(".")} is missing or wrong` : messageOf(error);
  return new CupelError(`Cannot read the Delta log file ${path} (${reason}). Restore it from a copy of the table.`);
}
