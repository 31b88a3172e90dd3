import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { type DatabaseOptions, Level } from "level";
import { CorruptedError, CupelError, messageOf } from "../../errors.js";
import type { Changes, Store, Stores } from "./store.js";

/**
 * Each write replaces the link of the write before it. LevelDB passes over a damaged stretch of its log in silence,
 * and a write that is lost in that way leaves a second link behind.
 */
const LINK_PREFIX = "\x01link ";

const MEBIBYTE = 1024 * 1024;

/** The instance's tasks share a budget. A larger write buffer means fewer compactions. */
function tuningFor(tasksHere: number): DatabaseOptions<string, string> {
  return {
    writeBufferSize: Math.max(MEBIBYTE / 4, Math.floor((8 * MEBIBYTE) / tasksHere)),
    cacheSize: Math.floor((4 * MEBIBYTE) / tasksHere),
  };
}

/**
 * What abstract-level asks of every implementation's batch. Its public batch can be written only once, and then holds
 * its megabytes until the next full garbage collection.
 */
interface NativeBatch {
  _put(key: string, value: string | Buffer): void;
  _del(key: string): void;
  _write(options: object): Promise<void>;
  _clear(): void;
}

class LevelStore implements Store {
  private link = 0;
  private batch: NativeBatch | undefined;

  private constructor(private readonly db: Level) {}

  static async open(directory: string, tasksHere: number): Promise<LevelStore> {
    const db = new Level(directory, tuningFor(tasksHere));
    const store = new LevelStore(db);
    try {
      await db.open();
      const links = await store.keys(LINK_PREFIX, undefined, 2);
      if (links.length > 1) {
        throw new CorruptedError(`The store in ${directory} has lost a write.`);
      }
      store.link = Number(links[0]?.slice(LINK_PREFIX.length) ?? 0);
      return store;
    } catch (error) {
      await db.close();
      throw translate(error, directory);
    }
  }

  get(key: string): string | undefined {
    try {
      return this.db.getSync(key);
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  async getMany(keys: string[]): Promise<(string | undefined)[]> {
    try {
      return await this.db.getMany(keys);
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  async write(changes: Changes): Promise<void> {
    try {
      this.batch ??= this.db.batch() as unknown as NativeBatch;
      const { batch } = this;
      batch._clear();
      for (const [key, value] of changes) {
        if (value === null) {
          batch._del(key);
        } else {
          batch._put(key, value);
        }
      }
      batch._del(LINK_PREFIX + this.link);
      batch._put(LINK_PREFIX + ++this.link, "");
      await batch._write({});
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  async keys(prefix: string, after: string | undefined, limit: number): Promise<string[]> {
    try {
      return await this.db.keys({ gt: after ?? prefix, lt: `${prefix}\u{10ffff}`, limit }).all();
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  close(): Promise<void> {
    return this.db.close();
  }
}

/** One LevelDB per task, under a folder that a single process may use at a time. */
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

function translate(error: unknown, directory: string): CupelError {
  if (error instanceof CupelError) {
    return error;
  }
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  const code = (cause as { code?: string }).code;
  const message = messageOf(cause);
  if (code === "LEVEL_LOCKED") {
    return new CupelError(
      `The data directory is in use: another process holds ${directory}. Stop it, or give this one its own --data-dir.`,
    );
  }
  if (/no space left|quota exceeded|file too large/i.test(message)) {
    return new CupelError(
      `The disk that holds ${directory} is full. Free some space or choose another --data-dir, and run again: nothing is lost.`,
    );
  }
  if (code === "LEVEL_CORRUPTION" || /corruption|\.ldb:|MANIFEST-\d+: No such file/i.test(message)) {
    return new CorruptedError(`The store in ${directory} is damaged: ${message}`);
  }
  return new CupelError(`Cannot use ${directory}: ${message}. Check its permissions, or choose another --data-dir.`);
}
