import { randomUUID } from "node:crypto";
import { copyFile, link, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { CupelError, newerFormat } from "../../errors.js";
import type { Topology } from "../../flow/topology/plan.js";
import { codeOf } from "../../log/local/faults.js";
import { replaceFile, syncFile, syncFolder } from "../../log/local/files.js";
import { lockFolder } from "../../log/local/lock.js";

const TABLE_FORMAT = 1;
const STATE_FILE = "table.json";

/** The rows that one run of a step wrote: a Parquet file that never changes. */
export interface Part {
  readonly file: string;
  readonly rowCount: number;
  /** `type` is DuckDB's, which Parquet cannot always say. */
  readonly columns: readonly { readonly name: string; readonly type: string; readonly hasValues: boolean }[];
  readonly step: string;
  readonly stepVersion: number | undefined;
  readonly period: number | undefined;
  /** Both ISO 8601. */
  readonly writtenAt: string;
  readonly archivedAt?: string;
}

export interface TableState {
  readonly parts: readonly Part[];
  /** Absent if the table was never written under `archive`. */
  readonly archive?: readonly Part[] | undefined;
}

/**
 * The tables that a topology's steps wrote. Each is a folder of parts and one file that lists them. Replacing that
 * file is the only change that counts, so readers need no lock and a killed writer leaves the table as it was.
 */
export class StepStore {
  readonly tablesFolder: string;
  private readonly root: string;

  constructor({ dataDir, name }: Topology) {
    this.root = join(dataDir, "steps", name);
    this.tablesFolder = join(this.root, "tables");
  }

  /** For the one writer. Returns the function that lets go. */
  async lock(): Promise<() => Promise<void>> {
    await mkdir(this.tablesFolder, { recursive: true });
    return lockFolder(this.root).catch((error: unknown) => {
      throw error instanceof CupelError
        ? new CupelError(`Another process is running the steps in ${this.root}. Wait until it ends.`)
        : error;
    });
  }

  /** In lower case. A table whose first write did not finish is among them, and has no state. */
  async tableNames(): Promise<string[]> {
    return ((await readdir(this.tablesFolder).catch(ifAbsent)) ?? []).sort();
  }

  async stateOf(table: string): Promise<TableState | undefined> {
    const file = join(this.folderOf(table), STATE_FILE);
    const text = await readFile(file, "utf8").catch(ifAbsent);
    if (text === undefined) {
      return undefined;
    }
    const { format, ...state } = parseState(text, file);
    if (format !== TABLE_FORMAT) {
      throw newerFormat(file, format);
    }
    return state;
  }

  /** Puts the table's present parts in `folder`, out of a writer's reach. An empty archive borrows the table's. */
  async pin(
    table: string,
    which: "rows" | "archive",
    folder: string,
  ): Promise<{ parts: readonly Part[]; isEmpty: boolean } | undefined> {
    for (let state = await this.stateOf(table); ; ) {
      const wanted = which === "rows" ? state?.parts : state?.archive;
      if (state === undefined || wanted === undefined) {
        return undefined;
      }
      const parts = wanted.length === 0 ? state.parts : wanted;
      const missing = await this.linkParts(table, parts, folder);
      if (missing === undefined) {
        return { parts, isEmpty: wanted.length === 0 };
      }
      state = await this.stateOf(table);
      if (state !== undefined && filesOf(state).includes(missing)) {
        const place = this.folderOf(table);
        throw new CupelError(`${place} has lost ${missing}. Restore it, or delete the folder and run the step again.`);
      }
    }
  }

  /** Where to write a part. It means nothing until `commit` lists it. */
  async newPart(table: string): Promise<{ file: string; path: string }> {
    await mkdir(this.folderOf(table), { recursive: true });
    const file = `${randomUUID()}.parquet`;
    return { file, path: join(this.folderOf(table), file) };
  }

  async commit(table: string, newFile: string, state: TableState): Promise<void> {
    const folder = this.folderOf(table);
    await Promise.all([syncFile(join(folder, newFile)), syncFolder(folder), syncFolder(this.tablesFolder)]);
    await replaceFile(join(folder, STATE_FILE), JSON.stringify({ format: TABLE_FORMAT, ...state }));
  }

  /** Removes replaced parts, and what a failed or killed writer left. */
  async sweep(table: string): Promise<void> {
    const state = await this.stateOf(table);
    const kept = new Set([STATE_FILE, ...(state === undefined ? [] : filesOf(state))]);
    for (const file of (await readdir(this.folderOf(table))).filter((name) => !kept.has(name))) {
      await rm(join(this.folderOf(table), file), { force: true });
    }
  }

  /** The first file that is gone, if any. */
  private async linkParts(table: string, parts: readonly Part[], folder: string): Promise<string | undefined> {
    for (const { file } of parts) {
      const [from, to] = [join(this.folderOf(table), file), join(folder, file)];
      try {
        await link(from, to).catch((error) => (codeOf(error) === "EEXIST" ? undefined : copyFile(from, to)));
      } catch (error) {
        return ifAbsent(error) ?? file;
      }
    }
    return undefined;
  }

  private folderOf(table: string): string {
    return join(this.tablesFolder, table.toLowerCase());
  }
}

function filesOf({ parts, archive = [] }: TableState): string[] {
  return [...parts, ...archive].map(({ file }) => file);
}

function parseState(text: string, file: string): TableState & { format: unknown } {
  try {
    return JSON.parse(text);
  } catch {
    throw new CupelError(`${file} is damaged. Restore it, or delete its folder and run the step again.`);
  }
}

function ifAbsent(error: unknown): undefined {
  if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") {
    throw error;
  }
  return undefined;
}
