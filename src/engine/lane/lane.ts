import { endianness } from "node:os";
import { BadInputError } from "../../errors.js";
import { isKeyedByRow } from "../../flow/records/row-key.js";
import { StopRuleError } from "../../flow/rules/checks.js";
import type { SettingsAdvice } from "../task/settings-advice.js";
import type { Work } from "../task/work.js";
import { areEqual, clearScratch, endWordOf, NoRoomError, scratch } from "./bytes/scratch.js";
import { UnusualTailError } from "./history/read-tail.js";
import type { Exit, LaneRecord } from "./record.js";
import { type LaneNeighbours, Passage, Stages } from "./stages.js";

export type { Exit, LaneRecord };

// The lane appends a valid record that is in order to its key's history, and works on bytes alone. It makes the very
// state and messages that the general path would, and changes nothing unless it is sure of that. See README.md here.

/** What an entrance needs of its task's processor. */
export interface LaneHost {
  readonly lane: Lane | undefined;
  readonly advice: SettingsAdvice;
  /** Applies the records that came earlier. */
  drain(): void;
}

/**
 * Puts the input with this index in the scratch buffer. It gives a record, or a function that sends it to another task,
 * or the reason why the lane cannot take it, or nothing if there is nothing to do.
 */
export type Read = (index: number) => LaneRecord | (() => void) | Exit | undefined;

/** Inputs that go through each stage together, which is quicker than taking each through all stages. */
export interface Run {
  /** How many were taken. */
  length: number;
  /** Why the next one was not, unless the run merely ended there. */
  exit: Exit | undefined;
}

export const LONGEST_RUN = 32;
/** The later stages need about twice as much again. */
const RUN_INPUT_BYTES = 40 * 1024;

export class Lane {
  /** The variable is for comparing the two ways. `bytes/hash.ts` needs a little-endian processor. */
  private readonly isSwitchedOff: boolean = process.env.CUPEL_LANE === "off" || endianness() === "BE";
  private readonly stages: Stages;
  /** What lies behind a refused record was read in vain, so runs are short while that is common. */
  private runLimit: number = LONGEST_RUN;

  private constructor(
    private readonly work: Work,
    neighbours: LaneNeighbours,
  ) {
    this.stages = new Stages(work, neighbours);
  }

  /** Undefined if the flow's settings ask for what only the general path does. */
  static open(work: Work, neighbours: LaneNeighbours): Lane | undefined {
    const { flow, renames, layouts } = work.context.compiled;
    const hasPlainTables = flow.silver.every(
      ({ strategy, ignore_null_updates }) =>
        (strategy === "historize" || strategy === "upsert") && !ignore_null_updates,
    );
    const hasPlainColumns = [layouts.bronze, ...layouts.silver].every(({ onlyCopies }) => onlyCopies);
    const changesRows = !renames.isEmpty || isKeyedByRow(flow);
    return hasPlainTables && hasPlainColumns && !changesRows ? new Lane(work, neighbours) : undefined;
  }

  /** False if records can join it only after the general path has decoded and classified them. */
  get readsBytes(): boolean {
    return !this.isSwitchedOff && this.work.context.compiled.flow.change_type === undefined;
  }

  /** Applies and publishes the first of that many inputs, up to one that it refuses. It may also stop earlier. */
  takeRun(count: number, read: Read): Run {
    if (this.isSwitchedOff) {
      return { length: 0, exit: "settings" };
    }
    const { stages } = this;
    const run: Run = { length: Math.min(count, this.runLimit), exit: undefined };
    const passages: Passage[] = [];
    const sends: ((() => void) | undefined)[] = [];
    clearScratch();
    const isKeyRepeated = readInto(passages, sends, run, read);
    this.work.nodes.heads.warm(passages.map(({ record }) => record.stateKey));
    for (const stage of [stages.fetch, stages.read, stages.advance, stages.prepare]) {
      passThrough(stage, passages, run);
    }
    for (const passage of passages) {
      stages.store(passage);
    }
    for (const passage of passages) {
      stages.publish(passage);
    }
    for (let index = 0; index < run.length; index++) {
      sends[index]?.();
    }
    const wasCut = isKeyRepeated || run.exit !== undefined;
    this.runLimit = wasCut ? Math.ceil(this.runLimit / 2) : Math.min(LONGEST_RUN, this.runLimit + 2);
    return run;
  }

  /** The same for one input. */
  take(read: Read): Exit | undefined {
    return this.takeRun(1, read).exit;
  }

  /** Must come before each commit. */
  settle(): void {
    this.stages.settle();
  }

  /** True if the markers that are being swept over the keys mean nothing to this one. */
  isSpared(key: string): boolean {
    return this.take(() => (this.stages.isSpared(key) ? undefined : "history")) === undefined;
  }
}

/** True if it stopped at a key's second record, which has to wait for the first to be stored. */
function readInto(passages: Passage[], sends: ((() => void) | undefined)[], run: Run, read: Read): boolean {
  let index = 0;
  let isKeyRepeated = false;
  try {
    for (; index < run.length && scratch.length < RUN_INPUT_BYTES; index++) {
      const input = read(index);
      isKeyRepeated = typeof input === "object" && hasKeyOf(input, passages);
      run.exit = typeof input === "string" ? input : undefined;
      if (isKeyRepeated || run.exit !== undefined) {
        break;
      }
      sends.push(typeof input === "function" ? input : undefined);
      if (typeof input === "object") {
        passages.push(new Passage(input, index));
      }
    }
  } catch (error) {
    run.exit = exitFor(error, index);
  }
  run.length = index;
  return isKeyRepeated;
}

function hasKeyOf({ key }: LaneRecord, passages: readonly Passage[]): boolean {
  const digest = endWordOf(key);
  for (const passage of passages) {
    if (passage.keyEndWord === digest && areEqual(passage.record.key, key)) {
      return true;
    }
  }
  return false;
}

/** Ends the run before the first passage that the stage refuses. */
function passThrough(stage: (passage: Passage) => Exit | undefined, passages: Passage[], run: Run): void {
  let passed = 0;
  let exit: Exit | undefined;
  try {
    while (passed < passages.length && exit === undefined) {
      exit = stage(passages[passed] as Passage);
      passed += exit === undefined ? 1 : 0;
    }
  } catch (error) {
    exit = exitFor(error, (passages[passed] as Passage).index);
  }
  if (passed < passages.length) {
    run.length = (passages[passed] as Passage).index;
    run.exit = exit;
    passages.length = passed;
  }
}

/** Each of these is thrown before anything has changed. The general path meets bad input or a `stop` rule again. */
function exitFor(error: unknown, index: number): Exit | undefined {
  if (error instanceof NoRoomError) {
    // At the start of the next run it has more room.
    return index === 0 ? "size" : undefined;
  }
  if (error instanceof UnusualTailError) {
    return "history";
  }
  if (error instanceof StopRuleError) {
    return "findings";
  }
  if (error instanceof BadInputError) {
    return "decoding";
  }
  throw error;
}
