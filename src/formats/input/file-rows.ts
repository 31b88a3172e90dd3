import { BadInputError, CupelError } from "../../errors.js";
import { BoundedCache } from "../../values/bounded-cache.js";
import { parseJson } from "../../values/json-reader.js";
import { reviveRow } from "../../values/revive.js";
import type { Schema } from "../../values/schema.js";
import { isRow } from "../../values/value.js";
import type { ReadSettings } from "../settings.js";
import { type CsvLayout, CsvRows } from "./csv.js";
import type { Datum, Format } from "./format.js";

const CONTEXT_VERSION = 1;

/** What a row of a file needs besides its bytes. It is stored in quarantine, as a `RawInput`'s context. */
export type RowContext =
  | { readonly kind: "csv"; readonly layout: CsvLayout }
  /** A row of Parquet or of an Avro container, written as JSON. */
  | { readonly kind: "typed"; readonly schema: Schema | undefined }
  /** The bytes are not the whole row, so they must never pass for it. */
  | { readonly kind: "excerpt"; readonly code: string; readonly message: string };

export function contextText(context: RowContext): string {
  return JSON.stringify({ version: CONTEXT_VERSION, ...context });
}

/** Extends a format of messages to the rows of files, which come with a context. */
export function withFileRows(messages: Format, settings: ReadSettings): Format {
  const decoders = new BoundedCache<(bytes: Buffer) => Datum>();
  return {
    prepare: (inputs) => messages.prepare(inputs),
    decodeKey: (bytes) => messages.decodeKey(bytes),
    decodeValue: (bytes, context) =>
      context === undefined
        ? messages.decodeValue(bytes, undefined)
        : decoders.get(context, () => rowDecoder(context, settings))(bytes),
  };
}

function rowDecoder(text: string, settings: ReadSettings): (bytes: Buffer) => Datum {
  const context: RowContext & { readonly version: number } = JSON.parse(text);
  if (context.version !== CONTEXT_VERSION) {
    throw new CupelError("A row of a file was stored by a newer version of Cupel. Use that version.");
  }
  switch (context.kind) {
    case "csv": {
      const rows = new CsvRows(context.layout, settings);
      return (bytes) => rows.datum(rows.cells(bytes));
    }
    case "typed":
      return (bytes) => {
        const value = parseJson(bytes.toString());
        return { value: isRow(value) ? reviveRow(value, context.schema?.fields ?? []) : value, schema: context.schema };
      };
    case "excerpt":
      return () => {
        throw new BadInputError(context.code, context.message);
      };
  }
}
