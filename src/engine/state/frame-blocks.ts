import { ByteWriter } from "../../values/byte-writer.js";
import { sortableInteger } from "../../values/sortable.js";
import { FRAME_PREFIX } from "./keys.js";
import type { Overlay } from "./overlay.js";
import { deleteParts, getFromParts, putInParts } from "./parts.js";

const FRAMES_PER_BLOCK = 8;
/** With rows of this length a block takes no more frames, so that reading or changing one never costs much more than itself. */
const FULL_BLOCK_LENGTH = 8192;
const SEPARATOR_CODE = 0x1d;
const SEPARATOR: string = String.fromCharCode(SEPARATOR_CODE);
/** Corrections can make all frames of a block large. One that outgrows this gets an entry of its own. */
const LARGEST_SHARED_BYTES = 256 * 1024;
const ELSEWHERE: ByteWriter = new ByteWriter();
ELSEWHERE.utf8("\x1e");

/**
 * Stores frames under ids that rise with time, several to a state entry. Rising keys are the ones that LevelDB need not
 * compact again and again, and fewer entries are fewer changelog messages.
 */
export class FrameBlocks {
  /** Frames whose blocks are in the state are changed there. Those from this id on wait in `fresh`. */
  private firstFreshId: number;
  private fresh = new ByteWriter();
  /** Where each fresh frame's latest form starts and ends, by its distance from the first. A separator follows it. */
  private starts: number[] = [];
  private ends: number[] = [];
  private newestBlockLength: number = FULL_BLOCK_LENGTH;
  /** The last flush's blocks, which the state has views of until they are committed. */
  private flushed = new ByteWriter();

  constructor(
    private readonly state: Overlay,
    private readonly counter: { lastStepId: number },
  ) {
    this.firstFreshId = nextBlockStart(counter.lastStepId);
  }

  get unflushedBytes(): number {
    return this.fresh.length;
  }

  newId(rowsLength: number): number {
    const { counter } = this;
    const isFull = this.newestBlockLength >= FULL_BLOCK_LENGTH;
    counter.lastStepId = isFull ? nextBlockStart(counter.lastStepId) : counter.lastStepId + 1;
    const startsBlock = counter.lastStepId % FRAMES_PER_BLOCK === 0;
    this.newestBlockLength = (startsBlock ? 0 : this.newestBlockLength) + rowsLength;
    while (this.starts.length <= counter.lastStepId - this.firstFreshId) {
      this.starts.push(0);
      this.ends.push(0);
    }
    return counter.lastStepId;
  }

  get(id: number): string | undefined {
    const text = this.textInBlock(id);
    return text.length === ELSEWHERE.length ? getFromParts(this.state, ownKeyOf(id)) : text || undefined;
  }

  async readAhead(ids: readonly number[]): Promise<void> {
    await this.state.readAhead(ids.map(keyOf));
  }

  /** The frame is what the writer holds from `start` on. If that is nothing, it is removed. */
  set(id: number, written: ByteWriter, start: number): void {
    if (written.length - start > LARGEST_SHARED_BYTES) {
      putInParts(this.state, ownKeyOf(id), written.view(start));
      this.setInBlock(id, ELSEWHERE, 0);
      return;
    }
    if (this.setInBlock(id, written, start) === ELSEWHERE.length) {
      deleteParts(this.state, ownKeyOf(id));
    }
  }

  /** Returns the length of what was there before. */
  private setInBlock(id: number, written: ByteWriter, start: number): number {
    const index = id - this.firstFreshId;
    if (index >= 0) {
      const lengthBefore = (this.ends[index] ?? 0) - (this.starts[index] ?? 0);
      this.starts[index] = this.fresh.length;
      this.fresh.append(written, start, written.length);
      this.ends[index] = this.fresh.length;
      this.fresh.byte(SEPARATOR_CODE);
      return lengthBefore;
    }
    const texts = this.storedTexts(id);
    const lengthBefore = texts[id % FRAMES_PER_BLOCK]?.length ?? 0;
    texts[id % FRAMES_PER_BLOCK] = written.view(start).toString();
    if (texts.some((text) => text !== "")) {
      this.state.put(keyOf(id), texts.join(SEPARATOR));
    } else {
      this.state.delete(keyOf(id));
    }
    return lengthBefore;
  }

  /** Must come before each commit, and after the commit before has reached the store. */
  flush(): void {
    const { starts } = this;
    [this.fresh, this.flushed] = [this.flushed, this.fresh];
    for (let first = 0; first < starts.length; first += FRAMES_PER_BLOCK) {
      this.flushBlock(first, Math.min(starts.length, first + FRAMES_PER_BLOCK));
    }
    this.fresh.reset();
    this.starts = [];
    this.ends = [];
    this.firstFreshId = nextBlockStart(this.counter.lastStepId);
    this.newestBlockLength = FULL_BLOCK_LENGTH;
  }

  private flushBlock(first: number, end: number): void {
    const { flushed, starts, ends } = this;
    let blockStart = starts[first] as number;
    let blockEnd = blockStart;
    for (let index = first; index < end; index++) {
      const liesInTurn = starts[index] === blockEnd && (ends[index] as number) > blockEnd;
      blockEnd = liesInTurn ? (ends[index] as number) + 1 : -1;
    }
    if (blockEnd < 0) {
      blockStart = flushed.length;
      for (let index = first; index < end; index++) {
        flushed.append(flushed, starts[index] as number, ends[index] as number);
        flushed.byte(SEPARATOR_CODE);
      }
      blockEnd = flushed.length;
    }
    const hasFrames = blockEnd - blockStart > end - first;
    if (hasFrames) {
      this.state.put(keyOf(this.firstFreshId + first), flushed.bytes.subarray(blockStart, blockEnd));
    }
  }

  private textInBlock(id: number): string {
    const index = id - this.firstFreshId;
    return index < 0
      ? (this.storedTexts(id)[id % FRAMES_PER_BLOCK] ?? "")
      : this.fresh.bytes.toString(undefined, this.starts[index] ?? 0, this.ends[index] ?? 0);
  }

  private storedTexts(id: number): string[] {
    return this.state.get(keyOf(id))?.split(SEPARATOR) ?? [];
  }
}

function nextBlockStart(id: number): number {
  return (Math.floor(id / FRAMES_PER_BLOCK) + 1) * FRAMES_PER_BLOCK;
}

/** The key of the block that holds the frame. */
function keyOf(id: number): string {
  return FRAME_PREFIX + sortableInteger(Math.floor(id / FRAMES_PER_BLOCK));
}

function ownKeyOf(id: number): string {
  return `${keyOf(id)} ${id % FRAMES_PER_BLOCK}`;
}
