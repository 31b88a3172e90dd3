import type { Codec } from "./contract.js";

export type Compression = "none" | "gzip" | "snappy" | "lz4" | "zstd";

/** A codec's place in this list is its number in a batch's attributes. */
export const COMPRESSIONS: readonly Compression[] = ["none", "gzip", "snappy", "lz4", "zstd"];

type CodecName = Exclude<Compression, "none">;

const LOADERS: Record<CodecName, () => Promise<Codec>> = {
  gzip: async () => (await import("./gzip.js")).gzipCodec,
  snappy: async () => (await import("./snappy.js")).snappyCodec,
  lz4: async () => (await import("./lz4.js")).lz4Codec,
  zstd: async () => (await import("./zstd.js")).openZstdCodec(),
};

const loaded: Partial<Record<CodecName, Promise<Codec>>> = {};

export function loadCodec(name: CodecName): Promise<Codec> {
  loaded[name] ??= LOADERS[name]();
  return loaded[name];
}
