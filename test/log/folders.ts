import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";

/** Small enough that a few writes cross checkpoints and segments. */
export const TINY = { journalBytes: 4000, segmentBytes: 2000 };

/** Returns a maker of data directories, which are removed after the file's tests. */
export function useFolders() {
  const root = mkdtempSync(join(tmpdir(), "cupel-log-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  return () => mkdtempSync(join(root, "data-"));
}

/** The journal and every segment, end to end. */
export function storedBytes(dataDir: string) {
  const folder = join(dataDir, "log");
  const segments = readdirSync(join(folder, "segments")).map((name) => join("segments", name));
  const journals = readdirSync(folder).filter((name) => name.startsWith("journal"));
  return Buffer.concat([...journals, ...segments].map((name) => readFileSync(join(folder, name))));
}
