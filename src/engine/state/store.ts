import { CorruptedError } from "../../errors.js";

/** Text, or its UTF-8 bytes, which are reused once the write has ended. Null deletes the key. */
export type Change = string | Buffer | null;

export type Changes = ReadonlyMap<string, Change>;

/**
 * A task's local copy of its changelog. It can be thrown away. Where it cannot be trusted, its methods throw
 * `CorruptedError`.
 */
export interface Store {
  get(key: string): string | undefined;
  /** Leaves the main thread free meanwhile. */
  getMany(keys: string[]): Promise<(string | undefined)[]>;
  /** All or nothing. One write at a time, and none may be under way at `close`. */
  write(changes: Changes): Promise<void>;
  /** Up to `limit` keys with the prefix, in a stable order in which ASCII sorts as usual, from just past `after`. */
  keys(prefix: string, after: string | undefined, limit: number): Promise<string[]>;
  close(): Promise<void>;
}

/** A store that is sound for all that is known, but that this release cannot check. */
export class OtherFormatError extends CorruptedError {}

/** Where an instance keeps its tasks' stores. */
export interface Stores {
  /** `tasksHere` is the number of stores that share the instance's memory. */
  open(flow: string, partition: number, tasksHere?: number): Promise<Store>;
  /** The store must be closed. */
  destroy(flow: string, partition: number): Promise<void>;
  has(flow: string, partition: number): boolean;
  close(): Promise<void>;
}
