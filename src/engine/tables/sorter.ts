import { rmSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Level } from "level";
import { blameTemporaryFolder } from "./temporary-folder.js";

export type Entry = [key: string, value: string];

const CHUNK_ENTRIES = 1000;
const ENTRY_OVERHEAD_BYTES = 100;
const DISK_WRITE_BYTES = 256 * 1024;

/** Sorts entries with distinct ASCII-ordered keys. Past a limit of memory it moves to a temporary LevelDB. */
export class Sorter {
  private entries: Entry[] = [];
  private sizeBytes = 0;
  private disk: { readonly folder: string; readonly database: Level; removeNow(): void } | undefined;

  constructor(private readonly memoryBytes: number) {}

  async add(entries: readonly Entry[]): Promise<void> {
    for (const entry of entries) {
      this.entries.push(entry);
      this.sizeBytes += entry[0].length + entry[1].length + ENTRY_OVERHEAD_BYTES;
    }
    if (this.sizeBytes > (this.disk === undefined ? this.memoryBytes : DISK_WRITE_BYTES)) {
      await this.spill().catch(blameTemporaryFolder);
    }
  }

  /** Call it once, after the last `add`. */
  async *sorted(): AsyncGenerator<Entry[]> {
    if (this.disk === undefined) {
      this.entries.sort(([left], [right]) => (left < right ? -1 : 1));
      for (let start = 0; start < this.entries.length; start += CHUNK_ENTRIES) {
        yield this.entries.slice(start, start + CHUNK_ENTRIES);
      }
      return;
    }
    await this.spill().catch(blameTemporaryFolder);
    // The option belongs to the native store, and the portable types lack it.
    const iterator = this.disk.database.iterator({ highWaterMarkBytes: 1024 * 1024 } as object);
    for (let chunk = await iterator.nextv(CHUNK_ENTRIES); chunk.length > 0; ) {
      yield chunk;
      chunk = await iterator.nextv(CHUNK_ENTRIES);
    }
  }

  async close(): Promise<void> {
    const { disk } = this;
    this.entries = [];
    this.disk = undefined;
    if (disk !== undefined) {
      await disk.database.close();
      await rm(disk.folder, { recursive: true, force: true });
      process.off("exit", disk.removeNow);
    }
  }

  private async spill(): Promise<void> {
    if (this.disk === undefined) {
      const { Level } = await import("level");
      const folder = await mkdtemp(join(tmpdir(), "cupel-sort-"));
      // A closed pipe or an interrupt ends the process without unwinding.
      const removeNow = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
      process.on("exit", removeNow);
      this.disk = { folder, database: new Level(folder), removeNow };
      await this.disk.database.open();
    }
    this.sizeBytes = 0;
    while (this.entries.length > 0) {
      const batch = this.disk.database.batch();
      for (const [key, value] of this.entries.splice(-CHUNK_ENTRIES)) {
        batch.put(key, value);
      }
      await batch.write();
    }
  }
}
