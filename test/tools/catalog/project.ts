import { mkdir, mkdtemp, rm, utimes, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { Catalog, readTable } from "../../../src/index.js";

export const AUTHOR = { by: "author", reason: "because" };
export const REVIEWER = { by: "reviewer", reason: "looks right" };
export const ORDERS = { source: { files: "in/*.jsonl" }, key: ["id"], sequence_by: ["seq"] };
export const POSITIVE = { name: "positive", check: "amount > 0", severity: "fatal" };

export function labels(versions) {
  return versions.map(({ name, version, status }) => `${name}@${version} ${status}`);
}

/** A folder with a topology, and its catalog. */
export class Project {
  readonly logs: string[] = [];
  file: string;
  private loadCount = 0;

  private constructor(
    readonly folder: string,
    private readonly frame,
  ) {
    this.file = join(folder, "shop.json");
  }

  static async create(flows: object = { orders: ORDERS }, frame = {}) {
    const project = new Project(await mkdtemp(join(tmpdir(), "cupel-catalog-")), frame);
    onTestFinished(() => rm(project.folder, { recursive: true, force: true }));
    await project.define(flows);
    return project;
  }

  define(flows, more = {}) {
    const runtime = { commit_interval_ms: 5, file_poll_ms: 20 };
    return this.write("shop.json", JSON.stringify({ name: "shop", runtime, ...this.frame, flows, ...more }, null, 1));
  }

  async write(path: string, text: string) {
    await mkdir(dirname(join(this.folder, path)), { recursive: true });
    await writeFile(join(this.folder, path), text);
  }

  async deliver(rows, folder = "in") {
    const path = `${folder}/${++this.loadCount}.jsonl`;
    await this.write(path, rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    const time = new Date(Date.UTC(2024, 0, this.loadCount));
    await utimes(join(this.folder, path), time, time);
  }

  async open(options = {}) {
    const note = (_, message) => this.logs.push(message);
    const logger = { debug() {}, info: note, warn: note, error: note };
    const catalog = await Catalog.open(this.file, { dataDir: join(this.folder, ".cupel"), logger, ...options });
    onTestFinished(() => catalog.close());
    return catalog;
  }

  /** Writes the flows to the file, and has them proposed and approved. */
  async release(catalog: Catalog, flows?, more = {}) {
    await (flows && this.define(flows, more));
    await catalog.propose(AUTHOR);
    return catalog.approve(REVIEWER);
  }
}

export async function start(catalog: Catalog) {
  const run = await catalog.run();
  onTestFinished(() => run.stop().catch(() => {}));
  return run;
}

export async function runOnce(catalog: Catalog) {
  await (await catalog.run({ once: true })).done;
}

/** Chosen columns of each row. */
export async function show(catalog: Catalog, table: string, ...columns: string[]) {
  const lines: string[] = [];
  for await (const row of readTable(await catalog.topology(), table)) {
    lines.push(columns.map((name) => String(row[name])).join(" "));
  }
  return lines;
}
