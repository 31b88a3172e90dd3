import { expect, test } from "vitest";
import { Fetcher } from "../../src/log/embedded/fetcher.js";
import { StaleContentsError } from "../../src/log/embedded/storage.js";
import { OffsetOutOfRangeError } from "../../src/log/log.js";
import { memoryStorage } from "../../src/log/memory/memory-log.js";
import { AT_ONCE } from "./messages.js";

test("a segment that the writer trims during a read is out of range, not damage", async () => {
  const storage = memoryStorage();
  const position = { topic: "t", partition: 0, offset: 0 };
  await storage.write([{ kind: "create", spec: { name: "t", partitions: 1, config: {} } }]);
  storage.contents().partition(position).end = 5;
  const read = () => {
    storage.contents().apply({ kind: "trim", position: { ...position, offset: 5 } });
    throw new StaleContentsError("The segment is missing.");
  };
  await expect(new Fetcher({ ...storage, read }).fetch([position], AT_ONCE)).rejects.toThrow(OffsetOutOfRangeError);
});
