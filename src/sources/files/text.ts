import { UsageError } from "../../errors.js";
import { type Chunks, type Peeked, peek } from "../../formats/file-bytes.js";

/** How much of a file is looked at to tell how to read it. */
const HEAD_BYTES = 256 * 1024;

const BYTE_ORDER_MARKS: readonly (readonly [string, Buffer])[] = [
  ["utf-8", Buffer.from([0xef, 0xbb, 0xbf])],
  ["utf-32le", Buffer.from([0xff, 0xfe, 0, 0])],
  ["utf-32be", Buffer.from([0, 0, 0xfe, 0xff])],
  ["utf-16le", Buffer.from([0xff, 0xfe])],
  ["utf-16be", Buffer.from([0xfe, 0xff])],
];

/** A text file's bytes, as UTF-8 if its encoding is known. */
export interface Text extends Peeked {
  /** False if nothing says what the encoding is, so that the bytes are as in the file. */
  readonly isEncodingKnown: boolean;
}

/** A byte order mark wins over the `encoding` that the settings give. */
export async function openText(bytes: Chunks, encoding: string | undefined): Promise<Text> {
  const { head, chunks } = await peek(bytes, 512);
  const [marked, mark] = BYTE_ORDER_MARKS.find(([, each]) => head.subarray(0, each.length).equals(each)) ?? [];
  const known = marked ?? encoding ?? unmarkedUtf16(head);
  const content = mark === undefined ? chunks : withoutStart(chunks, mark.length);
  const isUtf8 = known === undefined || /^utf-?8$/i.test(known);
  return {
    ...(await peek(isUtf8 ? content : transcoded(content, known), HEAD_BYTES)),
    isEncodingKnown: known !== undefined,
  };
}

export async function checkEncoding(encoding: string): Promise<void> {
  const { default: iconv } = await import("iconv-lite");
  if (!iconv.encodingExists(encoding)) {
    throw new UsageError(
      `There is no encoding "${encoding}". Set \`encoding\` to a name such as windows-1251 or shift_jis.`,
    );
  }
}

/** In UTF-16, every other byte of ASCII text is zero. */
function unmarkedUtf16(head: Buffer): string | undefined {
  const zerosAt = (parity: number): number => head.filter((byte, index) => byte === 0 && index % 2 === parity).length;
  const [even, odd] = [zerosAt(0), zerosAt(1)];
  if (Math.max(even, odd) <= head.length / 4 || Math.min(even, odd) > head.length / 32) {
    return undefined;
  }
  return odd > even ? "utf-16le" : "utf-16be";
}

async function* withoutStart(chunks: Chunks, skippedBytes: number): Chunks {
  let remainingBytes = skippedBytes;
  for await (const chunk of chunks) {
    yield chunk.subarray(remainingBytes);
    remainingBytes = Math.max(0, remainingBytes - chunk.length);
  }
}

async function* transcoded(chunks: Chunks, encoding: string): Chunks {
  const { default: iconv } = await import("iconv-lite");
  const decoder = iconv.getDecoder(encoding as Parameters<typeof iconv.getDecoder>[0]);
  // A chunk may end between the two halves of a character.
  let heldHalf = "";
  for await (const chunk of chunks) {
    const text = heldHalf + decoder.write(chunk);
    heldHalf = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
    yield Buffer.from(text.slice(0, text.length - heldHalf.length));
  }
  yield Buffer.from(heldHalf + (decoder.end() ?? ""));
}
