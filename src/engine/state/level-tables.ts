import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { crc32c } from "@node-rs/crc32";
import { CorruptedError } from "../../errors.js";
import { loadCodec } from "../../log/batches/codecs/codec.js";

// LevelDB keeps a checksum with each block of a table file, but its binding cannot be told to verify them.
// The layout is in LevelDB's doc/table_format.md: blocks, two blocks that list them, and a footer that locates those.
const FOOTER_BYTES = 48;
const MAGIC: Buffer = Buffer.from("57fb808b247547db", "hex");
const SNAPPY = 1;
const CHECKSUM_MASK = 0xa282ead8;

/** Throws `CorruptedError`. Damage to a key, an index or a filter hides an entry, which no check of a value notices. */
export async function verifyTables(directory: string): Promise<void> {
  const names = await readdir(directory).catch((): string[] => []);
  for (const path of names.filter((name) => name.endsWith(".ldb")).map((name) => join(directory, name))) {
    const table = await readFile(path);
    // A compaction that was cut short leaves a file without a footer. LevelDB deletes it, or refuses it if it is in use.
    if (table.subarray(-MAGIC.length).equals(MAGIC)) {
      await verifyTable(table).catch((cause: unknown) => {
        throw new CorruptedError(`The store in ${directory} is damaged: ${path} fails its checksums.`, { cause });
      });
    }
  }
}

async function verifyTable(table: Buffer): Promise<void> {
  const footer = new Cursor(table.subarray(-FOOTER_BYTES));
  const [metaindex, index] = [nextBlock(footer, table), nextBlock(footer, table)];
  for (const { contents, compression } of [metaindex, index]) {
    const list = compression === SNAPPY ? await (await loadCodec("snappy")).decompress(contents, Infinity) : contents;
    const restartCount = list.readUInt32LE(list.length - 4);
    const entriesEnd = list.length - 4 * (restartCount + 1);
    for (const entries = new Cursor(list); entries.at < entriesEnd; ) {
      const [_sharedKeyBytes, ownKeyBytes, _valueBytes] = [entries.varint(), entries.varint(), entries.varint()];
      entries.at += ownKeyBytes;
      nextBlock(entries, table);
    }
  }
}

/** Reads an offset and a size, and verifies the block that they locate. */
function nextBlock(cursor: Cursor, table: Buffer): { contents: Buffer; compression: number } {
  const start = cursor.varint();
  const end = start + cursor.varint();
  const checksum = crc32c(table.subarray(start, end + 1));
  const masked = (((checksum >>> 15) | (checksum << 17)) + CHECKSUM_MASK) >>> 0;
  if (masked !== table.readUInt32LE(end + 1)) {
    throw new Error(`The block at ${start} has another checksum.`);
  }
  return { contents: table.subarray(start, end), compression: table.readUInt8(end) };
}

class Cursor {
  at = 0;

  constructor(private readonly bytes: Buffer) {}

  varint(): number {
    const byte = this.bytes.readUInt8(this.at++);
    return byte < 0x80 ? byte : byte - 0x80 + 0x80 * this.varint();
  }
}
