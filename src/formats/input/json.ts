import { isUtf8 } from "node:buffer";
import { BadInputError } from "../../errors.js";
import { BoundedCache } from "../../values/bounded-cache.js";
import { parseJson } from "../../values/json-reader.js";
import { toJson } from "../../values/json-writer.js";
import { isRow, type Row, type Value } from "../../values/value.js";
import type { Decoding } from "../decoding.js";
import { type ConnectSchema, compileConnectSchema } from "./connect-schema.js";
import type { Datum, Format } from "./format.js";
import { otherFormatAdvice } from "./wrong-format.js";

const MAX_PREFIXES = 16;
const CLOSING_BRACE = 0x7d;
const PAYLOAD_NAME = /,\s*"payload"\s*:/;
const STARTS_AS_JSON = /^\s*[{["]/;
const JSON_SCALAR = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?|true|false|null)$/;
const CONTROL_CHARACTER = /\p{Cc}/u;

/** Everything before the payload, which the messages of a topic repeat byte for byte. */
interface Prefix {
  readonly bytes: Buffer;
  readonly connect: ConnectSchema;
}

/** JSON, bare or inside Kafka Connect's `{schema, payload}`. */
export class JsonFormat implements Format {
  private readonly schemas = new BoundedCache<ConnectSchema>();
  private readonly valuePrefixes: Prefix[] = [];
  private readonly keyPrefixes: Prefix[] = [];

  /** See `parseJson` for `partsThatCount`. It is given the payload of a value, never a key. */
  constructor(
    private readonly decoding: Decoding,
    private readonly partsThatCount?: (rough: Value) => Value,
  ) {}

  async prepare(): Promise<void> {}

  decodeValue(bytes: Buffer): Datum {
    try {
      return (
        decodePayload(bytes, this.valuePrefixes, this.partsThatCount) ??
        this.decodeWhole(textOf(bytes), this.valuePrefixes, this.partsThatCount)
      );
    } catch (error) {
      const advice =
        error instanceof BadInputError && UNREADABLE.has(error.code) ? otherFormatAdvice(bytes) : undefined;
      throw advice === undefined ? error : new BadInputError("wrong_format", `This is not JSON. ${advice}`);
    }
  }

  decodeKey(bytes: Buffer): Datum {
    const known = decodePayload(bytes, this.keyPrefixes, undefined);
    if (known !== undefined) {
      return known;
    }
    const text = textOf(bytes);
    if (STARTS_AS_JSON.test(text) || JSON_SCALAR.test(text)) {
      return this.decodeWhole(text, this.keyPrefixes, undefined);
    }
    if (CONTROL_CHARACTER.test(text)) {
      throw new BadInputError("invalid_key", "The message's key is binary. Write keys as JSON or as text.");
    }
    return { value: text, schema: undefined };
  }

  private decodeWhole(text: string, prefixes: Prefix[], partsThatCount: PartsThatCount): Datum {
    const value = parseJson(text, partsThatCount);
    if (!isWrapped(value)) {
      return { value, schema: undefined };
    }
    const description = value.schema ?? null;
    const connect = this.schemas.get(toJson(description), () => compileConnectSchema(description, this.decoding));
    const bytes = prefixOf(text);
    if (bytes !== undefined && !prefixes.some((prefix) => prefix.bytes.equals(bytes))) {
      prefixes.unshift({ bytes, connect });
      prefixes.splice(MAX_PREFIXES);
    }
    return typed(value.payload ?? null, connect);
  }
}

type PartsThatCount = ((rough: Value) => Value) | undefined;

const UNREADABLE: ReadonlySet<string> = new Set(["invalid_json", "invalid_encoding"]);

function decodePayload(bytes: Buffer, prefixes: readonly Prefix[], partsThatCount: PartsThatCount): Datum | undefined {
  for (const { bytes: prefix, connect } of prefixes) {
    const fits = bytes.length > prefix.length && bytes[bytes.length - 1] === CLOSING_BRACE;
    if (fits && prefix.compare(bytes, 0, prefix.length) === 0) {
      try {
        return typed(parseJson(textOf(bytes, prefix.length, bytes.length - 1), partsThatCount), connect);
      } catch {
        // More members may follow the payload. Reading the whole message tells, and words any error rightly.
        return undefined;
      }
    }
  }
  return undefined;
}

function typed(payload: Value, { schema, convert }: ConnectSchema): Datum {
  return { value: convert === undefined ? payload : convert(payload), schema };
}

function textOf(bytes: Buffer, start: number = 0, end: number = bytes.length): string {
  const text = bytes.toString("utf8", start, end);
  if (text.includes("\ufffd") && !isUtf8(bytes)) {
    throw new BadInputError("invalid_encoding", "The text is not UTF-8. For a file, set `encoding`.");
  }
  return text.charCodeAt(0) === 0xfeff && start === 0 ? text.slice(1) : text;
}

function isWrapped(value: Value): value is Row {
  if (!isRow(value) || value.payload === undefined || Object.keys(value).length !== 2) {
    return false;
  }
  return value.schema === null || (isRow(value.schema) && typeof value.schema.type === "string");
}

function prefixOf(text: string): Buffer | undefined {
  const match = PAYLOAD_NAME.exec(text);
  const prefix = match === null ? "" : text.slice(0, match.index + match[0].length);
  try {
    return isWrapped(JSON.parse(`${prefix}null}`)) ? Buffer.from(prefix) : undefined;
  } catch {
    return undefined;
  }
}
