import { isUtf8 } from "node:buffer";
import { schemaIdOf } from "../../avro/framing.js";
import { openRegistry } from "../../avro/registry.js";
import { SchemaCache } from "../../avro/schema-cache.js";
import { BadInputError } from "../../errors.js";
import { MAX_INPUT_BYTES } from "../../limits.js";
import type { RegistrySettings } from "../../log/kafka/settings.js";
import { parseJson } from "../../values/json-reader.js";
import { logicalType } from "../typing/logical-types.js";
import { avroDatum } from "./avro-datum.js";
import type { Datum, Format } from "./format.js";

/** Avro messages in Confluent's framing. Throws `UsageError` without a registry. */
export function openAvroFormat(registry: RegistrySettings | undefined): Format {
  const schemas = new SchemaCache(openRegistry(registry), logicalType);
  const decodeValue = (bytes: Buffer): Datum => {
    if (bytes.length > MAX_INPUT_BYTES) {
      throw new BadInputError("too_large", `The message has more than ${MAX_INPUT_BYTES} bytes. Split the row.`);
    }
    const { value, schema } = schemas.read(bytes);
    return avroDatum(value, schema);
  };
  return {
    prepare: (inputs) => schemas.prepare(inputs.flatMap(({ key, value }) => [key, value])),
    decodeValue,
    decodeKey: (bytes) => (schemaIdOf(bytes) === undefined && isUtf8(bytes) ? textKey(bytes) : decodeValue(bytes)),
  };
}

/** Many producers of Avro values write their keys as text or JSON. */
function textKey(bytes: Buffer): Datum {
  const text = bytes.toString();
  try {
    return { value: parseJson(text), schema: undefined };
  } catch {
    return { value: text, schema: undefined };
  }
}
