import { existsSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CupelError } from "../../src/errors.js";
import { openLocalLog } from "../../src/log/local/local-log.js";
import { storedBytes, TINY, useFolders } from "./folders.js";
import { outboxOf, type Row, readValues } from "./messages.js";
import { checkRounds, runRounds } from "./workload.js";

const newFolder = useFolders();
const journalOf = (dataDir: string) => join(dataDir, "log", "journal");

async function extend(dataDir: string, rounds: number, sizes?: typeof TINY) {
  const log = await openLocalLog(dataDir, "write", sizes);
  await runRounds(log, rounds, () => {});
  await log.close();
  return readFileSync(journalOf(dataDir));
}

async function countIn(dataDir: string, access: "read" | "write") {
  const log = await openLocalLog(dataDir, access);
  return checkRounds(log).finally(() => log.close());
}

test("a last write that is cut off or has holes is ignored, and the log goes on after it", async () => {
  const dataDir = newFolder();
  const soundBytes = (await extend(dataDir, 2)).length;
  const whole = await extend(dataDir, 3);
  for (let at = soundBytes; at < whole.length - 1; at += at < soundBytes + 20 ? 1 : 37) {
    for (const torn of [whole.subarray(0, at), Buffer.from(whole).fill(0xaa, at, at + 1)]) {
      writeFileSync(journalOf(dataDir), torn);
      expect(await countIn(dataDir, "read")).toBe(torn.equals(whole) ? 3 : 2);
    }
  }
  await extend(dataDir, 5);
  expect(await countIn(dataDir, "write")).toBe(5);
});

test.each([
  ["a flipped bit before the last write", (bytes: Buffer) => bytes.fill(0xaa, 600, 601), /damaged.*checksum/],
  ["a damaged snapshot", (bytes: Buffer) => bytes.fill(0xaa, 40, 41), /damaged.*snapshot/],
  ["an empty journal", () => Buffer.alloc(0), /damaged/],
  ["a later format", (bytes: Buffer) => bytes.fill("2", 16, 17), /format version 2/],
])("%s is refused, and left as it is", async (_, damage, message) => {
  const dataDir = newFolder();
  const damaged = damage(await extend(dataDir, 3));
  writeFileSync(journalOf(dataDir), damaged);
  await expect(countIn(dataDir, "read")).rejects.toThrow(message);
  await expect(countIn(dataDir, "write")).rejects.toThrow(message);
  expect(readFileSync(journalOf(dataDir))).toEqual(damaged);
});

test.each([
  ["missing", (path: string) => rmSync(path)],
  ["cut off", (path: string) => truncateSync(path, 70)],
  ["zeroed", (path: string) => writeFileSync(path, readFileSync(path).fill(0))],
  ["changed in one byte", (path: string) => writeFileSync(path, readFileSync(path).fill(0xaa, 64, 65))],
  ["of another format", (path: string) => writeFileSync(path, readFileSync(path).fill(1, 16, 17))],
])("segments that are %s are reported", async (_, damage) => {
  const dataDir = newFolder();
  await extend(dataDir, 7, TINY);
  for (const name of readdirSync(join(dataDir, "log", "segments"))) {
    damage(join(dataDir, "log", "segments", name));
  }
  await expect(countIn(dataDir, "read")).rejects.toThrow(/The local log is damaged: \S+segments.[\da-f-]{36} /);
  await expect(countIn(dataDir, "write")).rejects.toThrow(CupelError);
});

test("segments without their journal are not taken for an empty log", async () => {
  const dataDir = newFolder();
  await extend(dataDir, 7, TINY);
  rmSync(journalOf(dataDir));
  await expect(openLocalLog(dataDir, "write")).rejects.toThrow("journal is missing");
});

test("any offset of a large segment is found, with any budget", async () => {
  const log = await openLocalLog(newFolder(), "write", { journalBytes: 1, segmentBytes: 1e7 });
  await log.createTopics([{ name: "t", partitions: 1, config: {} }]);
  const values = Array.from({ length: 300 }, (_, index) => String(index).padEnd(index % 70 === 9 ? 200_000 : 3000));
  await Promise.all(values.map((value) => log.append(outboxOf([["t", 0, null, value]]))));
  for (let step = 1; step <= values.length; step++) {
    const offset = (step * 211) % values.length;
    const [fetched] = await log.fetch([{ topic: "t", partition: 0, offset }], { waitMs: 0, maxBytes: step * 40 });
    const numbers = fetched?.messages.map(({ value }) => Number(value)) ?? [];
    expect(numbers).toEqual(numbers.map((_, index) => offset + index));
    expect(fetched?.nextOffset).toBeGreaterThan(offset);
  }
  await log.close();
});

test("trimming frees the disk, and a deleted topic leaves no bytes", async () => {
  const dataDir = newFolder();
  const log = await openLocalLog(dataDir, "write", TINY);
  await log.createTopics([{ name: "t", partitions: 1, config: {} }]);
  for (let index = 0; index < 40; index++) {
    await log.append(outboxOf([["t", 0, null, `<${index}>`.padEnd(1000)]]));
  }
  await log.trim({ topic: "t", partition: 0, offset: 39 });
  expect(storedBytes(dataDir).length).toBeLessThan(TINY.journalBytes + 2 * TINY.segmentBytes);
  await log.compact("t");
  expect(String(storedBytes(dataDir)).match(/<\d+> /g)).toEqual(["<39> "]);
  await log.deleteTopics(["t"]);
  expect(storedBytes(dataDir).includes("<39>")).toBe(false);
  await log.close();
});

test("a topic's name is never part of a path", async () => {
  const dataDir = newFolder();
  const names = ["../../outside", "a/b", "..", "__proto__", "A", "a", "x".repeat(300)];
  const log = await openLocalLog(join(dataDir, "data"), "write", { ...TINY, journalBytes: 1 });
  await log.createTopics(names.map((name) => ({ name, partitions: 1, config: {} })));
  await log.append(outboxOf(names.map((name): Row => [name, 0, null, name])));
  await log.close();
  const reader = await openLocalLog(join(dataDir, "data"), "read");
  expect((await Promise.all(names.map((name) => readValues(reader, name)))).flat()).toEqual(names);
  expect(readdirSync(dataDir, { recursive: true }).join()).not.toMatch(/outside|proto/);
  await reader.close();
});

test("a reader creates nothing and cannot write", async () => {
  const dataDir = join(newFolder(), "absent");
  const reader = await openLocalLog(dataDir, "read");
  await expect(reader.createTopics([{ name: "t", partitions: 1, config: {} }])).rejects.toThrow("reading only");
  await expect(reader.openProducer("id")).rejects.toThrow("reading only");
  await reader.close();
  expect(existsSync(dataDir)).toBe(false);
});

test("a data directory that is a file gives advice", async () => {
  const path = join(newFolder(), "file");
  writeFileSync(path, "");
  await expect(openLocalLog(path, "write")).rejects.toThrow("choose another data directory");
});
