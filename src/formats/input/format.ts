import type { RawInput } from "../../sources/source.js";
import type { Field, Schema } from "../../values/schema.js";
import type { Value } from "../../values/value.js";
import type { Spelling } from "../typing/spelling.js";

/** A message's key or value, or a file's row, before any envelope is taken off. */
export interface Datum {
  /** Fresh for each call: the caller may change it. */
  readonly value: Value;
  /**
   * The types of the value's members, where the format describes them. Those members are already typed (`Decimal`,
   * `Instant`, `CalendarDate`, bytes). Make one object for each schema: what is derived from it is cached by identity.
   */
  readonly schema: Schema | undefined;
  /** How the file spells dates and numbers, where it shows that. The same for every datum of one schema. */
  readonly spelling?: Spelling;
  /** The types that text columns seem to have. The same for every datum of one schema. */
  readonly inferred?: readonly Field[] | undefined;
}

/** Turns bytes into values. */
export interface Format {
  /** Fetches what decoding these will need. Throws `RetriableError` while that is impossible, never for bad input. */
  prepare(inputs: readonly RawInput[]): Promise<void>;
  /** Throws `BadInputError`. `context` is that of the `RawInput`. */
  decodeValue(bytes: Buffer, context: string | undefined): Datum;
  /** Like `decodeValue`, but a key that is plain text comes back as that text. */
  decodeKey(bytes: Buffer): Datum;
}

/** One row of a file that describes its own types, such as Parquet or an Avro container. */
export type TypedRows = AsyncIterable<readonly Datum[]>;
