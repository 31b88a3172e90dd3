import { createHmac } from "node:crypto";
import type { Log } from "../../../src/log/log.js";
import { messagesOf } from "../../../src/log/scan.js";

export const SECRET = "0123456789abcdef0123456789abcdef";
export const MARKER = "MARKER";

export const protect = (columns, secret = SECRET) => ({ secret, columns });
export const hmac = (text: string, secret = SECRET) => createHmac("sha256", secret).update(text).digest("hex");

/** True if the bytes hold the text, also in base64 at any alignment. */
export function holds(bytes: Buffer | string, text: string) {
  const inBase64 = [0, 1, 2].map((shift) => {
    const whole = Buffer.from("\0".repeat(shift) + text).toString("base64");
    return whole.slice(shift === 0 ? 0 : shift + 1, Math.floor(((text.length + shift) * 4) / 3));
  });
  return [text, ...inBase64].some((form) => bytes.includes(form));
}

/** The topics under a name that hold the text. It searches whole decompressed batches: keys, values and headers. */
export async function topicsHolding(log: Log, name: string, text: string) {
  const found = new Set<string>();
  const topics = await log.describeTopics((await log.listTopics()).filter((topic) => topic.startsWith(`${name}.`)));
  for (const [topic, { partitions }] of topics) {
    for (let partition = 0; partition < partitions; partition++) {
      for await (const messages of messagesOf(log, { topic, partition })) {
        if (
          messages.some((message) => holds((message as unknown as { cursor: { bytes: Buffer } }).cursor.bytes, text))
        ) {
          found.add(topic.slice(name.length + 1));
        }
      }
    }
  }
  return [...found].sort();
}
