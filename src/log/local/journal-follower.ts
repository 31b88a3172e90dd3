import { type BigIntStats, closeSync, fstatSync, openSync, statSync } from "node:fs";
import { CupelError } from "../../errors.js";
import { Contents } from "../embedded/contents.js";
import { damageMessage } from "./faults.js";
import { readAt } from "./files.js";
import { checkVersion, decodeChanges, decodeSnapshot, FIRST_LINE, frameAt, hasFrameAfter } from "./journal-format.js";

/** Replays a journal and keeps up with it. A journal only grows until another replaces it, so this needs no lock. */
export class JournalFollower {
  contents: Contents = new Contents();
  /** Where the last sound frame ends. 0 while there is no journal. */
  soundBytes: number = 0;
  seenBytes: number = 0;
  /** Kept open, so that its inode number cannot pass to a later journal. */
  private file: { readonly descriptor: number; readonly inode: bigint } | undefined;

  constructor(private readonly path: string) {}

  refresh(): void {
    const stats = statSync(this.path, { bigint: true, throwIfNoEntry: false });
    if (stats?.ino !== this.file?.inode) {
      this.reopen(stats);
    } else if (this.file !== undefined && Number(stats?.size) > this.seenBytes) {
      this.replay(readAt(this.file.descriptor, this.soundBytes, Number(stats?.size) - this.soundBytes));
    }
  }

  close(): void {
    if (this.file !== undefined) {
      closeSync(this.file.descriptor);
      this.file = undefined;
    }
  }

  private reopen(stats: BigIntStats | undefined): void {
    this.close();
    this.contents = new Contents();
    this.soundBytes = 0;
    this.seenBytes = 0;
    if (stats === undefined) {
      return;
    }
    const descriptor = openSync(this.path, "r");
    const { ino, size } = fstatSync(descriptor, { bigint: true });
    this.file = { descriptor, inode: ino };
    const bytes = readAt(descriptor, 0, Number(size));
    const snapshot = frameAt(bytes, FIRST_LINE.length);
    if (snapshot === undefined || !bytes.subarray(0, FIRST_LINE.length).equals(FIRST_LINE)) {
      this.close();
      checkVersion(bytes, this.path);
      throw new CupelError(damageMessage(this.path, "does not start with a sound snapshot"));
    }
    this.contents = decodeSnapshot(snapshot);
    this.soundBytes = snapshot.end;
    this.replay(bytes.subarray(snapshot.end));
  }

  private replay(bytes: Buffer): void {
    let at = 0;
    for (let frame = frameAt(bytes, at); frame !== undefined; frame = frameAt(bytes, at)) {
      this.contents.applyAll(decodeChanges(frame));
      at = frame.end;
    }
    this.seenBytes = this.soundBytes + bytes.length;
    this.soundBytes += at;
    if (hasFrameAfter(bytes, at)) {
      this.close();
      throw new CupelError(damageMessage(this.path, `fails its checksum at byte ${this.soundBytes}`));
    }
  }
}
