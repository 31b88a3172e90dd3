import avro from "avsc";
import { BadInputError } from "../../errors.js";
import { MAX_AVRO_ITEMS } from "../../limits.js";
import { isAvroObject } from "./node.js";

/** The part of avsc's reader that arrays use. */
interface Tap {
  readLong(): number;
  skipLong(): void;
}

interface Readable {
  _read(tap: Tap): unknown;
}

/** Every item takes a byte, unless it is a null or an empty record. */
const ITEMS_WITHOUT_BYTES = 1000;

/** avsc's reader and writer for a layout. */
export class Binary {
  private readonly type: avro.Type;
  private itemsLeft = 0;

  constructor(layout: unknown) {
    const registry: Record<string, avro.Type> = {};
    const typeHook = (schema: unknown): avro.Type | undefined => {
      if (!isAvroObject(schema)) {
        return undefined;
      }
      // A layout that is used twice appears twice in full, and avsc would refuse its name the second time.
      return schema.type === "array" ? this.boundedArray(schema, options) : registry[String(schema.name)];
    };
    const options: Partial<avro.ForSchemaOptions> = { wrapUnions: true, registry, typeHook };
    this.type = avro.Type.forSchema(layout as avro.Schema, options);
  }

  /** The offset is -1 if the bytes end too early. */
  decode(bytes: Buffer, offset: number): { value: unknown; offset: number } {
    this.itemsLeft = Math.min(bytes.length - offset + ITEMS_WITHOUT_BYTES, MAX_AVRO_ITEMS);
    return this.type.decode(bytes, offset);
  }

  encode(raw: unknown): Buffer {
    return this.type.toBuffer(raw);
  }

  /** avsc's own array believes any count, so five bytes could take all memory. */
  private boundedArray(schema: unknown, options: Partial<avro.ForSchemaOptions>): avro.Type {
    const type = new avro.types.ArrayType(schema as avro.Schema, options);
    const itemType = type.itemsType as unknown as Readable;
    const _read = (tap: Tap): unknown[] => {
      const items: unknown[] = [];
      for (let count = tap.readLong(); count !== 0; count = tap.readLong()) {
        // A negative count is followed by the block's size in bytes.
        if (count < 0) {
          tap.skipLong();
        }
        this.takeItems(Math.abs(count));
        for (let left = Math.abs(count); left > 0; left--) {
          items.push(itemType._read(tap));
        }
      }
      return items;
    };
    // avsc freezes its types.
    return Object.create(type, { _read: { value: _read } });
  }

  private takeItems(count: number): void {
    this.itemsLeft -= count;
    if (!(this.itemsLeft >= 0)) {
      throw new BadInputError(
        "invalid_avro",
        `An Avro value claims more items than it has bytes for, or than the limit of ${MAX_AVRO_ITEMS}.`,
      );
    }
  }
}
