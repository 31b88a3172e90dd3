import type { Instant } from "../../values/instant.js";
import type { Row, Value } from "../../values/value.js";

/** A Kafka message. A key or value that is text or bytes is sent as it is, and any other as JSON. */
export interface TestMessage {
  readonly key?: Value | undefined;
  /** Null is a tombstone. */
  readonly value: Value;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly at?: Instant | string | undefined;
}

/** One delivery to a source. Give one of `rows`, `messages`, `text` and `file`. */
export interface TestInput {
  /** The source's name, if the flow has several. */
  readonly source?: string | undefined;
  /** For files, one load. For a topic, a message without a key for each. */
  readonly rows?: readonly Row[] | undefined;
  /** For a topic, or a dump of one. */
  readonly messages?: readonly TestMessage[] | undefined;
  /** A file's contents. For a topic, a message for each line. */
  readonly text?: string | undefined;
  /** The path of a file with such contents. */
  readonly file?: string | undefined;
  /** The name that the load's file gets. */
  readonly name?: string | undefined;
  /** When it is received. By default a day after the delivery before, starting at 2024-01-01. */
  readonly at?: Instant | string | undefined;
}
