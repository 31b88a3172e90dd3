export type Bytes = string | Uint8Array;

/** Headers in their wire form. Encode a constant set once and use it for every message. */
export type EncodedHeaders = Uint8Array;

export declare function encodeHeaders(headers: Readonly<Record<string, Bytes>>): EncodedHeaders;

export interface PartitionWriter {
  /** `lastHeader` follows the constant headers, for the one header whose value differs with every message. */
  add(key: Bytes | null, value: Bytes | null, headers?: EncodedHeaders, lastHeader?: VaryingHeader): void;
}

export interface VaryingHeader {
  readonly name: string;
  readonly value: string;
}

/** The messages of one write, laid straight into record batches. A log may recycle its buffers: write it once. */
export declare class Outbox {
  constructor(timestampMs: number);
  to(topic: string, partition: number): PartitionWriter;
  get byteLength(): number;
  get messageCount(): number;
}
