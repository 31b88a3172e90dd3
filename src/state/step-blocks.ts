import { sortableInteger } from "../values/sortable.js";
import { STEP_PREFIX } from "./keys.js";
import type { Overlay } from "./overlay.js";

const STEPS_PER_BLOCK = 8;
/** Past this a block takes no more steps, so that reading or changing one never costs much more than itself. */
const FULL_BLOCK_LENGTH = 8192;
const SEPARATOR = "\x1d";

/**
 * Stores steps under ids that rise with time, several to a state entry. Rising keys are the ones that LevelDB need not
 * compact again and again, and fewer entries are fewer changelog messages.
 */
export class StepBlocks {
  /** The block of the newest id, until it is full or committed. */
  private newest: { readonly number: number; readonly texts: string[]; length: number } | undefined;

  constructor(
    private readonly state: Overlay,
    private readonly counter: { lastStepId: number },
  ) {}

  newId(): number {
    if (
      this.newest !== undefined &&
      (this.newest.length > FULL_BLOCK_LENGTH || isLastInBlock(this.counter.lastStepId))
    ) {
      this.flush();
    }
    if (this.newest === undefined) {
      this.newest = { number: blockOf(this.counter.lastStepId) + 1, texts: [], length: 0 };
      this.counter.lastStepId = this.newest.number * STEPS_PER_BLOCK - 1;
    }
    return ++this.counter.lastStepId;
  }

  get(id: number): string | undefined {
    return this.textsOf(blockOf(id))[id % STEPS_PER_BLOCK] || undefined;
  }

  /** Empty text removes the step. */
  set(id: number, text: string): void {
    const number = blockOf(id);
    const texts = this.textsOf(number);
    texts[id % STEPS_PER_BLOCK] = text;
    if (number === this.newest?.number) {
      this.newest.length += text.length;
    } else {
      this.store(number, texts);
    }
  }

  /** Must come before each commit. */
  flush(): void {
    if (this.newest !== undefined) {
      this.store(this.newest.number, this.newest.texts);
      this.newest = undefined;
    }
  }

  private textsOf(number: number): string[] {
    return number === this.newest?.number ? this.newest.texts : (this.state.get(keyOf(number))?.split(SEPARATOR) ?? []);
  }

  private store(number: number, texts: readonly string[]): void {
    if (texts.some((text) => text !== "")) {
      this.state.put(keyOf(number), texts.join(SEPARATOR));
    } else {
      this.state.delete(keyOf(number));
    }
  }
}

function blockOf(id: number): number {
  return Math.floor(id / STEPS_PER_BLOCK);
}

function isLastInBlock(id: number): boolean {
  return id % STEPS_PER_BLOCK === STEPS_PER_BLOCK - 1;
}

function keyOf(number: number): string {
  return STEP_PREFIX + sortableInteger(number);
}
