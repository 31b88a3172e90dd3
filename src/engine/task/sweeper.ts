import { yieldToEvents } from "../../waiting.js";
import { HEAD_PREFIX } from "../state/keys.js";
import type { Processor } from "./processor.js";
import { Staging } from "./staging.js";
import { isBatchFull, type Work } from "./work.js";

const CHUNK_KEYS = 256;

/** Takes the oldest sweep one chunk further. False if there is none. */
export async function sweepChunk(work: Work, processor: Processor): Promise<boolean> {
  const { checkpoint, state } = work;
  const sweep = checkpoint.sweeps[0];
  if (sweep === undefined) {
    return false;
  }
  const { staging } = processor.publisher;
  if (sweep.cursor === undefined || staging.hasUnlistedRows) {
    // Keys are listed from the store. Those that appear from now on meet the marker by themselves.
    await work.flush();
    staging.hasUnlistedRows = false;
  }
  const prefix = sweep.kind === "swap" ? Staging.prefixOf(sweep.table) : HEAD_PREFIX;
  const keys = await state.store.keys(prefix, sweep.cursor, CHUNK_KEYS);
  work.batch.hasMoved = true;
  for (const key of keys) {
    if (sweep.kind === "swap") {
      staging.swap(sweep, key);
    } else {
      processor.sweepKey(sweep, key.slice(prefix.length));
    }
    sweep.cursor = key;
    if (isBatchFull(work)) {
      return true;
    }
  }
  if (keys.length < CHUNK_KEYS) {
    checkpoint.sweeps.shift();
  }
  await yieldToEvents();
  return true;
}
