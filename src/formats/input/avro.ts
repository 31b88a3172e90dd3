import { isUtf8 } from "node:buffer";
import type { RegistrySettings } from "../../log/kafka/settings.js";
import { tryParseJson } from "../../values/json-reader.js";
import { schemaIdOf } from "../avro/framing.js";
import { openRegistry } from "../avro/registry.js";
import { SchemaCache } from "../avro/schema-cache.js";
import type { Decoding } from "../decoding.js";
import { connectTypesOf } from "../typing/logical-types.js";
import { avroDatum } from "./avro-datum.js";
import type { Datum, Format } from "./format.js";

/** Avro messages in Confluent's framing. Throws `UsageError` without a registry. */
export function openAvroFormat(registry: RegistrySettings | undefined, decoding: Decoding): Format {
  const schemas = new SchemaCache(openRegistry(registry), connectTypesOf(decoding));
  const decodeValue = (bytes: Buffer): Datum => {
    const { value, schema } = schemas.read(bytes);
    return avroDatum(value, schema);
  };
  return {
    // An input with a context is a row of a file.
    prepare: (inputs) => schemas.prepare(inputs.flatMap(({ key, value, context }) => (context ? [] : [key, value]))),
    decodeValue,
    decodeKey: (bytes) => (schemaIdOf(bytes) === undefined && isUtf8(bytes) ? textKey(bytes) : decodeValue(bytes)),
  };
}

/** Many producers of Avro values write their keys as text or JSON. */
function textKey(bytes: Buffer): Datum {
  const text = bytes.toString();
  const value = tryParseJson(text);
  return { value: value === undefined ? text : value, schema: undefined };
}
