import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type DatabaseOptions, Level } from "level";
import { CorruptedError } from "../../errors.js";
import { sortableInteger } from "../../values/sortable.js";
import { FRAME_PREFIX } from "./keys.js";
import { LevelDatabase, lostWrite, translate } from "./level-database.js";
import type { Change, Changes, Store, Stores } from "./store.js";

// A large task keeps its frames in an annex, a second LevelDB. There new keys follow all others, so LevelDB writes them
// once. Among the heads it would write them three times.
//
// The annex is written first, so it may be ahead, by what the changelog then repeats. A write that only adds
// frames has no link, since that would make it overlap the others. If it is lost, a frame is missing, which is noticed.

const ANNEX_FOLDER = "frames";
/** A task with fewer blocks has no annex, so that hundreds of small flows cost no more. */
const FIRST_ANNEXED_KEY: string = FRAME_PREFIX + sortableInteger(1024);
/** Holds the annex's `AnnexMark`. */
const ANNEX_KEY = "\x01annex";

const MEBIBYTE = 1024 * 1024;

/** What the annex must have at least: its link, and the last key of a write that had none. */
type AnnexMark = [link: number, key: string];

/** What an instance's tasks share. Larger write buffers mean fewer compactions, of which late records cause many in an annex. */
const BUDGET_BYTES = { main: 4 * MEBIBYTE, annex: 8 * MEBIBYTE };

function tuningFor(budgetBytes: number, tasksHere: number): DatabaseOptions<string, string> {
  return {
    writeBufferSize: Math.max(MEBIBYTE / 4, Math.floor(budgetBytes / Math.max(2, tasksHere))),
    cacheSize: Math.floor(budgetBytes / 2 / tasksHere),
  };
}

class LevelStore implements Store {
  private annex: LevelDatabase | undefined;
  private lastAnnexedKey = "";

  private constructor(
    private readonly main: LevelDatabase,
    private readonly annexFolder: string,
    private readonly annexTuning: DatabaseOptions<string, string>,
  ) {}

  static async open(directory: string, tasksHere: number): Promise<LevelStore> {
    const main = await LevelDatabase.open(directory, tuningFor(BUDGET_BYTES.main, tasksHere));
    const store = new LevelStore(main, join(directory, ANNEX_FOLDER), tuningFor(BUDGET_BYTES.annex, tasksHere));
    try {
      await store.findAnnex();
      return store;
    } catch (error) {
      await store.close();
      throw error;
    }
  }

  get(key: string): string | undefined {
    return isAnnexed(key) ? this.annex?.get(key) : this.main.get(key);
  }

  async getMany(keys: string[]): Promise<(string | undefined)[]> {
    const [inMain, inAnnex] = await Promise.all([
      this.main.getMany(keys.filter((key) => !isAnnexed(key))),
      this.annex?.getMany(keys.filter(isAnnexed)),
    ]);
    let [mainCount, annexCount] = [0, 0];
    return keys.map((key) => (isAnnexed(key) ? inAnnex?.[annexCount++] : inMain[mainCount++]));
  }

  async write(changes: Changes): Promise<void> {
    const forMain: [string, Change][] = [];
    const forAnnex: [string, Change][] = [];
    for (const change of changes) {
      (isAnnexed(change[0]) ? forAnnex : forMain).push(change);
    }
    if (forAnnex.length > 0) {
      forMain.push([ANNEX_KEY, JSON.stringify(await this.writeAnnex(forAnnex))]);
    }
    await this.main.write(forMain);
  }

  async keys(prefix: string, after: string | undefined, limit: number): Promise<string[]> {
    const inMain = await this.main.keys(prefix, after, limit);
    const inAnnex = prefix.startsWith(FRAME_PREFIX) ? await this.annex?.keys(prefix, after, limit) : undefined;
    return [...inMain, ...(inAnnex ?? [])].slice(0, limit);
  }

  async close(): Promise<void> {
    await Promise.all([this.main.close(), this.annex?.close()]);
  }

  private async findAnnex(): Promise<void> {
    const mark = this.main.get(ANNEX_KEY);
    if (mark === undefined) {
      return;
    }
    const [link, key]: AnnexMark = JSON.parse(mark);
    this.annex = await LevelDatabase.open(this.annexFolder, this.annexTuning);
    this.lastAnnexedKey = await this.annex.lastKey();
    if (this.annex.link < link || (this.annex.link === link && this.lastAnnexedKey < key)) {
      throw lostWrite(this.annexFolder);
    }
  }

  private async writeAnnex(changes: readonly [string, Change][]): Promise<AnnexMark> {
    if (this.annex === undefined) {
      // A crash may have left one that was never marked.
      await rm(this.annexFolder, { recursive: true, force: true });
      this.annex = await LevelDatabase.open(this.annexFolder, this.annexTuning);
    }
    const onlyAdds = changes.every(([key, value]) => key > this.lastAnnexedKey && value !== null);
    this.lastAnnexedKey = changes.reduce((last, [key]) => (key > last ? key : last), this.lastAnnexedKey);
    await this.annex.write(changes, !onlyAdds);
    return [this.annex.link, onlyAdds ? this.lastAnnexedKey : ""];
  }
}

function isAnnexed(key: string): boolean {
  return key.startsWith(FRAME_PREFIX) && key >= FIRST_ANNEXED_KEY;
}

/** One store per task, under a folder that a single process may use at a time. */
export class LevelStores implements Stores {
  private constructor(
    private readonly directory: string,
    private readonly lock: Level,
  ) {}

  static async open(directory: string): Promise<LevelStores> {
    // LevelDB's own lock dies with its process, which a lock file would not.
    const lockDirectory = join(directory, ".lock");
    for (let attempt = 0; ; attempt++) {
      const lock = new Level(lockDirectory);
      try {
        await lock.open();
        return new LevelStores(directory, lock);
      } catch (error) {
        const translated = translate(error, directory);
        if (!(translated instanceof CorruptedError) || attempt > 0) {
          throw translated;
        }
        await rm(lockDirectory, { recursive: true, force: true });
      }
    }
  }

  open(flow: string, partition: number, tasksHere: number = 1): Promise<Store> {
    return LevelStore.open(this.pathOf(flow, partition), tasksHere);
  }

  destroy(flow: string, partition: number): Promise<void> {
    return rm(this.pathOf(flow, partition), { recursive: true, force: true });
  }

  has(flow: string, partition: number): boolean {
    return existsSync(join(this.pathOf(flow, partition), "CURRENT"));
  }

  close(): Promise<void> {
    return this.lock.close();
  }

  private pathOf(flow: string, partition: number): string {
    return join(this.directory, flow, String(partition));
  }
}
