import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { openLocalLog } from "../../src/log/local/local-log.js";
import { TINY, useFolders } from "./folders.js";
import { checkRounds } from "./workload.js";

const WRITER = ["--import", "jiti/register", fileURLToPath(new URL("writer-process.ts", import.meta.url))];
const newFolder = useFolders();

function startWriter(dataDir: string) {
  const child = spawn(process.execPath, [...WRITER, "rounds", dataDir], { stdio: ["ignore", "pipe", "inherit"] });
  const closed = once(child, "close");
  let output = "";
  child.stdout.on("data", (chunk) => {
    output += chunk;
  });
  const kill = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(kill);
  return { kill, acknowledged: () => Number(output.trim().split("\n").at(-1)) };
}

test("after kill -9 the lock is free, and every acknowledged commit is there, whole", async () => {
  const dataDir = newFolder();
  let count = 0;
  for (const more of [3, 10, 25]) {
    const writer = startWriter(dataDir);
    await expect.poll(writer.acknowledged, { interval: 5 }).toBeGreaterThan(count + more);
    await expect(openLocalLog(dataDir, "write")).rejects.toThrow(/data directory .* is in use/);
    await writer.kill();
    const log = await openLocalLog(dataDir, "write", TINY);
    count = await checkRounds(log);
    expect([0, 1]).toContain(count - writer.acknowledged());
    await log.close();
  }
});

test("a reader opened before the log exists follows another process through checkpoints and compactions", async () => {
  const dataDir = newFolder();
  const reader = await openLocalLog(dataDir, "read");
  expect(await reader.describeTopics(["events"])).toEqual(new Map());
  const writer = startWriter(dataDir);
  await expect.poll(async () => (await reader.describeTopics(["events"])).size).toBe(1);

  const seen: number[] = [];
  while (seen.length < 150) {
    const positions = [
      { topic: "events", partition: 0, offset: seen.length },
      { topic: "latest", partition: 0, offset: seen.length },
    ];
    const [events, latest] = await reader.fetch(positions, { waitMs: 600_000, maxBytes: 1_000_000 });
    seen.push(...(events?.messages ?? []).map(({ value }) => Number(value)));
    expect(latest?.endOffset).toBe(events?.endOffset);
  }
  expect(seen).toEqual(seen.map((_, index) => index + 1));

  expect(await reader.describeGroup("group")).toMatchObject([{ instance: "child" }]);
  await writer.kill();
  expect(await reader.describeGroup("group")).toEqual([]);
  await reader.close();
});

test("a second opener in the same process is refused, and the first keeps its lock against others", async () => {
  const dataDir = newFolder();
  const log = await openLocalLog(dataDir, "write");
  await expect(openLocalLog(dataDir, "write")).rejects.toThrow("is in use");
  await expect(promisify(execFile)(process.execPath, [...WRITER, "topics", dataDir])).rejects.toThrow("is in use");
  await log.close();
});

test.skipIf(process.platform === "win32")("1,000 topics are written and read with 200 file descriptors", async () => {
  const command = ["-c", 'ulimit -n 200 && exec "$@"', "sh", process.execPath, ...WRITER, "topics", newFolder()];
  expect((await promisify(execFile)("sh", command)).stdout).toBe("1000\n");
});
