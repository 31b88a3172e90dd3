import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FileListing } from "../../src/sources/files/listing.js";
import { matchingPaths, stillHold } from "../../src/sources/files/matching-paths.js";
import { temporaryFolder } from "../services/process.js";

function landing() {
  const folder = temporaryFolder("landing");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  function put(path: string, text = "x") {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return { folder, put };
}

test.each(["in/**/*.csv", "in/*/b/*.csv", "in"])(
  "a poll of %s finds what a listing would, after each change",
  async (pattern) => {
    const { folder, put } = landing();
    const settings = { dated_names: false, overwrites: undefined };
    const polled = new FileListing(folder, pattern, settings);
    const seen = (files) => files.map(({ path, sizeBytes }) => `${path} ${sizeBytes}`);
    const changes = [
      () => put("in/a/b/1.csv"),
      () => put("in/a/b/1.csv", "longer"),
      () => put("in/a/b/2.CSV"),
      () => mkdirSync(join(folder, "in/c/b"), { recursive: true }),
      () => put("in/c/b/3.csv"),
      () => put("in/d"),
      () => [rmSync(join(folder, "in/d")), put("in/d/b/4.csv")],
      () => symlinkSync(join(folder, "elsewhere"), join(folder, "in/e")),
      () => put("elsewhere/b/5.csv"),
      () => rmSync(join(folder, "in/a"), { recursive: true }),
      () => rmSync(join(folder, "in"), { recursive: true }),
      () => put("in/a/b/6.csv"),
    ];
    for (const change of changes) {
      change();
      expect(seen(await polled.poll()), String(change)).toEqual(
        seen(await new FileListing(folder, pattern, settings).list()),
      );
    }
    expect(seen(await polled.poll())).toEqual(["in/a/b/6.csv 1"]);
  },
);

test("folders that hold the same names need no new search", async () => {
  const { folder, put } = landing();
  put("in/a/1.csv");
  const matches = await matchingPaths(folder, "in/**/*.csv");
  expect(await stillHold(matches)).toBe(true);
  put("in/a/2.csv");
  expect(await stillHold(matches)).toBe(false);
});
