import { randomInt, randomUUID } from "node:crypto";
import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { CupelError, FencedError, messageOf, newerFormat } from "../../errors.js";
import type { Action } from "../../formats/delta/actions.js";
import type { Snapshot } from "../../formats/delta/snapshot.js";
import { createFile, replaceFile } from "../../log/local/files.js";

const FORMAT = 1;
const APP_ID = "cupel";
/** Writers that race for one version of the table draw different numbers. */
const NUMBERS_PER_VERSION = 2 ** 20;
/** An observer may still be about to read an older file. */
const KEPT_VERSIONS = 10;

/**
 * How far the sink has come. Each commit has a `txn` action, which every engine keeps through checkpoints and log
 * clean-up. It holds just a number, and that number names the file with the offsets.
 */
export class Progress {
  private readonly folder: string;
  private readonly tenure = randomUUID();
  private number: number | undefined;

  constructor(private readonly snapshot: Snapshot) {
    this.folder = join(snapshot.folder, "_cupel");
  }

  async read(): Promise<string | undefined> {
    this.number = this.committedNumber();
    if (this.number === undefined) {
      return undefined;
    }
    const path = join(this.folder, `${this.number}.json`);
    const stored: { format: number; checkpoint: string } = await readFile(path, "utf8")
      .then(JSON.parse)
      .catch((error: unknown) => {
        throw new CupelError(
          `Cannot read the sink's offsets (${messageOf(error)}). Restore ${path}, or delete ${this.snapshot.folder} to have the table written anew.`,
        );
      });
    if (stored.format !== FORMAT) {
      throw newerFormat(path, stored.format);
    }
    return stored.checkpoint;
  }

  /** Tells earlier tenures to stop. What keeps the table right if one does not is that a version is written once. */
  claim(): Promise<void> {
    return replaceFile(join(this.folder, "writer"), this.tenure);
  }

  async checkClaim(): Promise<void> {
    const writer = await readFile(join(this.folder, "writer"), "utf8");
    if (writer !== this.tenure || this.committedNumber() !== this.number) {
      throw new FencedError(`Another instance now writes the Delta table ${this.snapshot.folder}.`);
    }
  }

  /** The action that makes the checkpoint count. */
  async prepare(checkpoint: string): Promise<Action> {
    const version = (this.snapshot.version + 1) * NUMBERS_PER_VERSION + randomInt(NUMBERS_PER_VERSION);
    await createFile(join(this.folder, `${version}.json`), JSON.stringify({ format: FORMAT, checkpoint }));
    // With a time, other engines could let it expire.
    return { txn: { appId: APP_ID, version } };
  }

  async noteCommitted(): Promise<void> {
    this.number = this.committedNumber() ?? 0;
    for (const name of await readdir(this.folder)) {
      if (Number(/^(\d+)\.json$/.exec(name)?.[1]) < this.number - KEPT_VERSIONS * NUMBERS_PER_VERSION) {
        await rm(join(this.folder, name), { force: true });
      }
    }
  }

  private committedNumber(): number | undefined {
    const transaction = this.snapshot.transactions.get(APP_ID);
    return transaction && Number(transaction.version);
  }
}
