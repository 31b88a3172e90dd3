import { type DatabaseOptions, Level } from "level";
import { CorruptedError, CupelError, messageOf } from "../../errors.js";
import { withChecksum, withoutChecksum } from "./checksums.js";
import { verifyTables } from "./level-tables.js";
import { type Change, OtherFormatError } from "./store.js";

/**
 * Each write replaces the link of the write before it. LevelDB passes over a damaged stretch of its log in silence,
 * and a write that is lost in that way leaves a second link behind. A link's value is the format of its write.
 */
const LINK_PREFIX = "\x01link ";
/** Part of the first write, which has no link to replace. */
const BEGINNING_KEY = "\x01beginning";
/** A store of any other format is rebuilt. The links of format 1 are empty. */
const FORMAT = "3";

const MAX_BYTES_PER_CHARACTER = 3;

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

/** One LevelDB, which throws `CorruptedError` for the damage that LevelDB itself would pass over. */
export class LevelDatabase {
  /** Counts its linked writes. */
  link = 0;
  private longestKeyLength = 0;
  private batch: NativeBatch | undefined;

  private constructor(private readonly db: Level) {}

  static async open(directory: string, tuning: DatabaseOptions<string, string>): Promise<LevelDatabase> {
    await verifyTables(directory).catch((error: unknown) => Promise.reject(translate(error, directory)));
    const db = new Level(directory, tuning);
    const store = new LevelDatabase(db);
    try {
      await db.open();
      store.link = await store.lastLink();
      return store;
    } catch (error) {
      await db.close();
      throw translate(error, directory);
    }
  }

  get(key: string): string | undefined {
    try {
      this.makeRoomFor(key);
      return this.verified(key, this.db.getSync(key));
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  async getMany(keys: string[]): Promise<(string | undefined)[]> {
    try {
      const stored = await this.db.getMany(keys);
      return keys.map((key, index) => this.verified(key, stored[index]));
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  /** The loss of a write that is not linked goes unnoticed here. */
  async write(changes: Iterable<readonly [string, Change]>, isLinked: boolean = true): Promise<void> {
    try {
      this.batch ??= this.db.batch() as unknown as NativeBatch;
      const { batch } = this;
      batch._clear();
      for (const [key, value] of changes) {
        if (value === null) {
          batch._del(key);
        } else {
          batch._put(key, withChecksum(key, value));
        }
      }
      if (isLinked) {
        this.addLink(batch);
      }
      await batch._write({});
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  async keys(prefix: string, after: string | undefined, limit: number): Promise<string[]> {
    try {
      const range = { gt: after ?? prefix, lt: `${prefix}\u{10ffff}`, limit };
      return await this.db.keys(range).all();
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  /** Empty if it has none. */
  async lastKey(): Promise<string> {
    try {
      return (await this.db.keys({ reverse: true, limit: 1 }).all())[0] ?? "";
    } catch (error) {
      throw translate(error, this.db.location);
    }
  }

  close(): Promise<void> {
    return this.db.close();
  }

  private addLink(batch: NativeBatch): void {
    if (this.link === 0) {
      batch._put(BEGINNING_KEY, "");
    }
    batch._del(LINK_PREFIX + this.link);
    batch._put(LINK_PREFIX + ++this.link, FORMAT);
  }

  private async lastLink(): Promise<number> {
    const [link, second] = await this.db.iterator({ gt: LINK_PREFIX, lt: `${LINK_PREFIX}~`, limit: 2 }).all();
    if (link === undefined) {
      return 0;
    }
    const [key, format] = link;
    if (second === undefined && format !== FORMAT) {
      throw new OtherFormatError("Another release of Cupel wrote the local state.");
    }
    if (second !== undefined || !(await this.db.has(BEGINNING_KEY))) {
      throw lostWrite(this.db.location);
    }
    return Number(key.slice(LINK_PREFIX.length));
  }

  private verified(key: string, stored: string | undefined): string | undefined {
    const value = stored === undefined ? undefined : withoutChecksum(key, stored);
    if (stored !== undefined && value === undefined) {
      throw new CorruptedError(`The store in ${this.db.location} is damaged: a value fails its checksum.`);
    }
    return value;
  }

  /**
   * `getSync` copies the key into a buffer, which grows only when a key fills it to the last byte. A key whose next
   * character needs more bytes than are left is cut short instead, and is not found. A long ASCII key makes it grow.
   */
  private makeRoomFor(key: string): void {
    if (key.length > this.longestKeyLength) {
      this.longestKeyLength = key.length;
      this.db.getSync(" ".repeat(key.length * MAX_BYTES_PER_CHARACTER));
    }
  }
}

export function lostWrite(directory: string): CorruptedError {
  return new CorruptedError(`The store in ${directory} has lost a write.`);
}

export function translate(error: unknown, directory: string): CupelError {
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
  if (code === "LEVEL_CORRUPTION" || /corruption|\.ldb:|IO error: .*No such file/i.test(message)) {
    return new CorruptedError(`The store in ${directory} is damaged: ${message}`);
  }
  return new CupelError(`Cannot use ${directory}: ${message}. Check its permissions, or choose another --data-dir.`);
}
