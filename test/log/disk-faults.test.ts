import { fstatSync, mkdirSync, readdirSync, readFileSync, type Stats, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { CupelError } from "../../src/errors.js";
import { openLocalLog } from "../../src/log/local/local-log.js";
import { TINY, useFolders } from "./folders.js";
import { outboxOf, type Row } from "./messages.js";
import { checkRounds, runRounds } from "./workload.js";

interface Step {
  readonly kind: string;
  readonly path: string;
  readonly descriptor?: number;
}

/** Called just before each step that changes the disk. It can fail the step by throwing. */
const disk = vi.hoisted(() => ({ before: undefined as ((step: Step) => void) | undefined }));

vi.mock("node:fs/promises", async (original) => {
  const real = await original<typeof import("node:fs/promises")>();
  const watched =
    (step: Step, work: (...args: never[]) => Promise<unknown>) =>
    async (...args: never[]) => {
      disk.before?.(step);
      return work(...args);
    };
  return {
    ...real,
    rename: watched({ kind: "rename", path: "" }, real.rename),
    rm: watched({ kind: "remove", path: "" }, real.rm),
    async open(path: string, flags: string) {
      const file = await real.open(path, flags);
      for (const kind of ["write", "datasync", "sync"] as const) {
        Object.assign(file, { [kind]: watched({ kind, path, descriptor: file.fd }, file[kind].bind(file)) });
      }
      return file;
    },
  };
});

const newFolder = useFolders();

afterEach(() => {
  disk.before = undefined;
});

const identityOf = (stats: Stats) => `${stats.ino}:${stats.birthtimeMs}`;

function listing(folder: string) {
  return readdirSync(folder).flatMap((name) => {
    const stats = statSync(join(folder, name), { throwIfNoEntry: false });
    return stats?.isFile() ? [{ name, identity: identityOf(stats) }] : [];
  });
}

test("a power loss at any step keeps every acknowledged commit, and shows none in part", async () => {
  const dataDir = newFolder();
  const folders = ["log", join("log", "segments")];
  const flushedContents = new Map<string, Buffer>();
  const flushedListings = new Map<string, ReturnType<typeof listing>>();
  const images = new Map<string, { files: [string, Buffer][]; acknowledged: number }>();
  let acknowledged = 0;

  // Files keep only what was flushed. Each folder keeps either its flushed names or its newest ones.
  function imagine() {
    for (const newest of [[], [folders[0]], [folders[1]], folders]) {
      const files = folders.flatMap((folder) => {
        const path = join(dataDir, folder);
        const entries = newest.includes(folder) ? listing(path) : (flushedListings.get(path) ?? []);
        return entries.map(({ name, identity }): [string, Buffer] => [
          join(folder, name),
          flushedContents.get(identity) ?? Buffer.alloc(0),
        ]);
      });
      images.set(files.map(([name, bytes]) => name + bytes.toString("latin1")).join(), { files, acknowledged });
    }
  }

  disk.before = ({ kind, path, descriptor = -1 }) => {
    imagine();
    if (kind === "datasync") {
      flushedContents.set(identityOf(fstatSync(descriptor)), readFileSync(path));
    } else if (kind === "sync") {
      flushedListings.set(path, listing(path));
    }
  };
  const log = await openLocalLog(dataDir, "write", TINY);
  await runRounds(log, 17, (count) => {
    acknowledged = count;
    imagine();
  });
  await log.close();
  disk.before = undefined;

  expect(images.size).toBeGreaterThan(40);
  for (const image of images.values()) {
    const copy = newFolder();
    mkdirSync(join(copy, "log", "segments"), { recursive: true });
    for (const [name, bytes] of image.files) {
      writeFileSync(join(copy, name), bytes);
    }
    const reader = await openLocalLog(copy, "read");
    expect([0, 1]).toContain((await checkRounds(reader)) - image.acknowledged);
    await reader.close();
  }
});

test("a disk that fills up at any step gives advice, loses nothing, and works again with room", async () => {
  const dataDir = newFolder();
  let log = await openLocalLog(dataDir, "write", TINY);
  let acknowledged = 0;
  for (let failAt = 0; failAt < 20; failAt++) {
    let steps = 0;
    // Odd runs stay full during the recovery too.
    const isFull = () => (failAt % 2 === 0 ? steps++ === failAt : steps++ >= failAt);
    disk.before = () => {
      if (isFull()) {
        throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
      }
    };
    const error = await runRounds(log, 1000, (count) => {
      acknowledged = count;
    }).catch((thrown) => thrown);
    disk.before = undefined;
    expect(error).toBeInstanceOf(CupelError);
    expect(error.message).toMatch(/is full. Free some space/);
    if (failAt % 2 === 1) {
      await log.close();
      log = await openLocalLog(dataDir, "write", TINY);
    }
    expect(await checkRounds(log)).toBeGreaterThanOrEqual(acknowledged);
  }
  await runRounds(log, acknowledged + 10, () => {});
  expect(await checkRounds(log)).toBe(acknowledged + 10);
  await log.close();
});

test("commits that wait together share one flush, however many partitions they touch", async () => {
  const log = await openLocalLog(newFolder(), "write");
  await log.createTopics([{ name: "wide", partitions: 100, config: {} }]);
  const rows = Array.from({ length: 100 }, (_, partition): Row => ["wide", partition, "k", "v"]);
  const kinds: string[] = [];
  disk.before = ({ kind }) => kinds.push(kind);
  await Promise.all([1, 2, 3].map(() => log.append(outboxOf(rows))));
  expect(kinds).toEqual(["write", "datasync"]);
  await log.close();
});
