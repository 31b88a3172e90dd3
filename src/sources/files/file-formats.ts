import { CupelError } from "../../errors.js";
import { otherFormatAdvice } from "../../formats/input/wrong-format.js";
import type { SourceSettings } from "../settings.js";

export type FileFormat = NonNullable<SourceSettings["format"]>;

const EXTENSIONS: readonly (readonly [RegExp, FileFormat])[] = [
  [/\.(?:csv|tsv|psv|tab)(?:\.gz)?$/i, "csv"],
  [/\.(?:json|jsonl|ndjson|ldjson)(?:\.gz)?$/i, "json"],
  [/\.(?:parquet|parq|pq)$/i, "parquet"],
  [/\.avro$/i, "avro"],
];
const BINARY_START = /^(?:PAR1\p{Cc}|Obj\p{Cc}.?.?avro\.|PK\p{Cc}{2}|\xd0\xcf\p{Cc}\xe0)/su;

export function formatByExtension(path: string): FileFormat | undefined {
  return EXTENSIONS.find(([extension]) => extension.test(path))?.[1];
}

/** For files whose name says nothing. Text that is not JSON may be anything, so it is not taken for CSV. */
export function formatByContent(head: Buffer): FileFormat | undefined {
  const text = head.toString("latin1", 0, 4096);
  if (text.startsWith("PAR1") || text.startsWith("Obj\x01")) {
    return text.startsWith("PAR1") ? "parquet" : "avro";
  }
  return /^\s*(?:\[\s*)?\{\s*"/.test(text) ? "json" : undefined;
}

/** Read as text, a binary file would fill quarantine with pieces that nothing can mend. */
export function refuseBinary(head: Buffer, path: string): void {
  if (BINARY_START.test(head.toString("latin1", 0, 16))) {
    throw new CupelError(`${path} is not text. ${otherFormatAdvice(head)}`);
  }
}
