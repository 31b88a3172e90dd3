import { randomUUID } from "node:crypto";
import { closeSync, ftruncateSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { blameTemporaryFolder } from "../../engine/tables/temporary-folder.js";
import { assert } from "../../errors.js";
import { appendCell, type Cells, LENGTH_BYTES } from "../../formats/parquet/cells.js";
import { ByteWriter } from "../../values/byte-writer.js";
import { yieldToEvents } from "../../waiting.js";

/** One read fetches so many ids, and memory holds one offset for them. */
const IDS_PER_BLOCK = 16;
const MOVED_BYTES_PER_TURN: number = 8 * 1024 * 1024;

/** Ids that were appended together. */
export interface IdRun {
  startByte: number;
  /** Where each block begins in the run, and where the last one ends. */
  readonly offsets: Uint32Array;
}

/** Keeps row ids out of memory, in a temporary file. The file has no name, so not even a crash leaves it behind. */
export class IdFile {
  private descriptor: number | undefined;
  /** In the order of the file. */
  private readonly runs = new Set<IdRun>();
  private endByte = 0;
  private freedBytes = 0;
  private readonly buffer = new ByteWriter();

  /** None is null. */
  append(ids: Cells): IdRun {
    const { buffer } = this;
    const offsets = new Uint32Array(Math.ceil(ids.starts.length / IDS_PER_BLOCK) + 1);
    buffer.reset();
    for (let index = 0; index < ids.starts.length; index++) {
      appendCell(buffer, ids, ids.starts[index] as number);
      offsets[Math.floor(index / IDS_PER_BLOCK) + 1] = buffer.length;
    }
    const run = { startByte: this.endByte, offsets };
    this.write(buffer.length, run.startByte);
    this.endByte += buffer.length;
    this.runs.add(run);
    return run;
  }

  idAt({ startByte, offsets }: IdRun, index: number): string {
    const block = Math.floor(index / IDS_PER_BLOCK);
    const offset = offsets[block] as number;
    const bytes = this.read((offsets[block + 1] as number) - offset, startByte + offset);
    let at = 0;
    for (let skipped = 0; skipped < index % IDS_PER_BLOCK; skipped++) {
      at += LENGTH_BYTES + bytes.readUInt32LE(at);
    }
    return bytes.toString("utf8", at + LENGTH_BYTES, at + LENGTH_BYTES + bytes.readUInt32LE(at));
  }

  free(run: IdRun): void {
    this.runs.delete(run);
    this.freedBytes += lengthOf(run);
  }

  /** Closes the gaps, once they are a third of the file. Nothing else may be called meanwhile. */
  async shrink(): Promise<void> {
    if (3 * this.freedBytes <= this.endByte) {
      return;
    }
    let [endByte, movedBytes] = [0, 0];
    for (const run of this.runs) {
      const lengthBytes = lengthOf(run);
      this.read(lengthBytes, run.startByte);
      this.write(lengthBytes, endByte);
      run.startByte = endByte;
      endByte += lengthBytes;
      movedBytes += lengthBytes;
      if (movedBytes > MOVED_BYTES_PER_TURN) {
        movedBytes = 0;
        await yieldToEvents();
      }
    }
    this.use((descriptor) => ftruncateSync(descriptor, endByte));
    this.endByte = endByte;
    this.freedBytes = 0;
  }

  close(): void {
    if (this.descriptor !== undefined) {
      closeSync(this.descriptor);
      this.descriptor = undefined;
    }
  }

  private read(lengthBytes: number, startByte: number): Buffer {
    this.buffer.length = 0;
    this.buffer.reserve(lengthBytes);
    const { bytes } = this.buffer;
    const readBytes = this.use((descriptor) => readSync(descriptor, bytes, 0, lengthBytes, startByte));
    assert(readBytes === lengthBytes, "the file of ids has all that was appended");
    return bytes;
  }

  private write(lengthBytes: number, startByte: number): void {
    for (let done = 0; done < lengthBytes; ) {
      done += this.use((descriptor) =>
        writeSync(descriptor, this.buffer.bytes, done, lengthBytes - done, startByte + done),
      );
    }
  }

  private use<Result>(action: (descriptor: number) => Result): Result {
    try {
      if (this.descriptor === undefined) {
        const path = join(tmpdir(), `cupel-ids-${randomUUID()}`);
        this.descriptor = openSync(path, "wx+", 0o600);
        unlinkSync(path);
      }
      return action(this.descriptor);
    } catch (error) {
      return blameTemporaryFolder(error);
    }
  }
}

function lengthOf({ offsets }: IdRun): number {
  return offsets.at(-1) as number;
}
