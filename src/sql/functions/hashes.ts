import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { integerValue, type Value } from "../../values/value.js";
import { sparkMurmur3, sparkXxhash64, type TypedValue } from "../spark-hash.js";
import { gather } from "../term.js";
import { BIGINT, INT, type SqlType, STRING } from "../values/types.js";
import { type Family, type SqlFunction, scalar, variadic } from "./define.js";

const SHA2_LENGTHS: readonly number[] = [224, 256, 384, 512];

let checksums: typeof import("@node-rs/crc32") | undefined;

function digest(algorithm: string, bytes: Uint8Array): string {
  return createHash(algorithm).update(bytes).digest("hex");
}

function sha2(bytes: Uint8Array, bits: number): string | null {
  return SHA2_LENGTHS.includes(bits || 256) ? digest(`sha${bits || 256}`, bytes) : null;
}

function crc32(bytes: Uint8Array): number | null {
  checksums ??= createRequire(import.meta.url)("@node-rs/crc32");
  return checksums?.crc32(Buffer.from(bytes)) ?? null;
}

function ofAnyValues(type: SqlType, hash: (values: TypedValue[]) => Value): SqlFunction {
  return variadic(1, (inputs) =>
    gather(inputs, type, (values) => hash(inputs.map((input, index) => [values[index] ?? null, input.type]))),
  );
}

export const HASHES: Family = {
  md5: scalar(["binary"], STRING, (bytes) => digest("md5", bytes)),
  "sha,sha1": scalar(["binary"], STRING, (bytes) => digest("sha1", bytes)),
  sha2: scalar(["binary", "int"], STRING, sha2),
  crc32: scalar(["binary"], BIGINT, crc32),
  hash: ofAnyValues(INT, sparkMurmur3),
  xxhash64: ofAnyValues(BIGINT, (values) => integerValue(sparkXxhash64(values))),
};
