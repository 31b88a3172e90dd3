import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { CupelError } from "../../errors.js";
import { codeOf } from "../../log/local/faults.js";
import { putIfAbsent } from "../../log/local/files.js";
import { sleep } from "../../waiting.js";
import { type Entry, parseEntry } from "./entry.js";
import type { Journal } from "./journal.js";

const POLL_MS = 500;

/** One file for each entry. It needs no lock, so it can be written while a run holds the data directory. */
export class FolderJournal implements Journal {
  private sequence = 0;

  constructor(private readonly folder: string) {}

  async read(): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (let sequence = this.sequence + 1; ; sequence++) {
      const entry = await this.entryAt(sequence);
      if (entry === undefined) {
        if ((await this.entryAt(sequence + 1)) !== undefined && (await this.entryAt(sequence)) === undefined) {
          throw new CupelError(`${this.fileOf(sequence)} is missing. Restore the catalog from a backup.`);
        }
        this.sequence = sequence - 1;
        return entries;
      }
      entries.push(entry);
    }
  }

  async poll(signal: AbortSignal): Promise<Entry[]> {
    await sleep(POLL_MS, signal);
    return this.read();
  }

  async offer(entry: Entry): Promise<void> {
    await putIfAbsent(this.fileOf(entry.sequence), `${JSON.stringify(entry)}\n`);
  }

  private async entryAt(sequence: number): Promise<Entry | undefined> {
    const file = this.fileOf(sequence);
    try {
      return parseEntry(await readFile(file, "utf8"), file);
    } catch (error) {
      if (codeOf(error) === "ENOENT") {
        return undefined;
      }
      throw error;
    }
  }

  private fileOf(sequence: number): string {
    return join(this.folder, `${String(sequence).padStart(8, "0")}.json`);
  }
}
