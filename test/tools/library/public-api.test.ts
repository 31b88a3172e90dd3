import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import * as cupel from "../../../src/index.js";
import {
  buildTopology,
  CalendarDate,
  Decimal,
  Instant,
  readTable,
  runTopology,
  tailTable,
} from "../../../src/index.js";
import { folderWith } from "../../flow/topology/harness.js";

function node(args: string[], cwd = ".") {
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8" });
  return { status, output: stdout + stderr };
}

it("has types that accept right use and refuse wrong use", () => {
  const options = "--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target es2023 --types node";
  const outcome = node(["node_modules/.bin/tsc", ...options.split(" "), "test/tools/library/fixtures/consumer.ts"]);
  expect(outcome).toEqual({ status: 0, output: "" });
});

it("exports no function or class that its page leaves out, since each is a promise", () => {
  const words = new Set(readFileSync("docs/library.md", "utf8").match(/\w+/g));
  expect(Object.keys(cupel).filter((name) => !words.has(name))).toEqual([]);
});

it("runs a topology that is built in code, and reads typed rows and events", async () => {
  const baseDir = folderWith({ "in.csv": "id,price,born\n9007199254740993,1.50,2024-01-05\n" });
  const source = { files: "in.csv", schema: "id BIGINT, price DECIMAL(4,2), born DATE" };
  const settings = { name: "t", flows: { f: { source, key: ["id"] } } };
  const topology = await buildTopology(settings, { baseDir, dataDir: join(baseDir, "data") });
  await (await runTopology(topology, { once: true })).done;

  const row = {
    id: 9007199254740993n,
    price: new Decimal(150n, 2),
    born: new CalendarDate(19_727),
    sys_valid_from: expect.any(Instant),
  };
  const found = [];
  for await (const item of readTable(topology, "f.silver")) {
    found.push(item);
  }
  for await (const item of tailTable(topology, "f.silver")) {
    found.push(item);
  }
  expect(found).toMatchObject([row, { event: "open", key: { id: row.id }, row }]);
});

it("runs the examples of its page", () => {
  const examples = [...readFileSync("docs/library.md", "utf8").matchAll(/```js\n(.*?)```/gs)].map((match) => match[1]);
  const program = examples
    .join("\n")
    .replaceAll('"cupel"', JSON.stringify(resolve("dist/index.js")))
    .replaceAll('"topologies/', `"${resolve("topologies")}/`);
  const { status, output } = node(["main.mjs"], folderWith({ "main.mjs": program }));
  expect({ status, output }).toEqual({ status: 0, output: "2 team\n3 free\nopen\nclose\nopen\n" });
});
