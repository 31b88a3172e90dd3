import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { UsageError } from "../../../src/errors.js";
import type { TopologyOptions } from "../../../src/flow/topology/load.js";
import { loadTopology } from "../../../src/tools/library/load.js";

/** A folder with these files, removed after the test. */
export function folderWith(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(tmpdir(), "cupel-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), contents);
  }
  return folder;
}

export function load(text: string | Uint8Array, options: TopologyOptions = {}, files: Record<string, string> = {}) {
  return loadTopology(join(folderWith({ "t.yaml": text, ...files }), "t.yaml"), { variables: {}, ...options });
}

/** The lines of the error, without the folder. */
export async function problems(...args: Parameters<typeof load>): Promise<string[]> {
  try {
    await load(...args);
    return [];
  } catch (error) {
    if (!(error instanceof UsageError)) {
      throw error;
    }
    return error.message.replaceAll(/\S*t\.yaml/g, "t.yaml").split("\n");
  }
}

/** A topology whose one flow, `f`, has these settings from line 4 on. */
export function withFlow(...lines: string[]): string {
  return ["name: t", "flows:", "  f:", ...lines.map((line) => `    ${line}`), ""].join("\n");
}
