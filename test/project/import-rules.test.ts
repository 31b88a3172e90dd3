import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { folderWith } from "../flow/topology/harness.js";

it("fails for each kind of forbidden import", () => {
  const folder = folderWith({
    "package.json": JSON.stringify({
      type: "module",
      dependencies: { kafkajs: "*" },
      devDependencies: { vitest: "*" },
    }),
    "src/values/back.ts": 'import type { Task } from "../engine/task.js";\nexport type Value = Task;',
    "src/history/reads.ts": 'import "node:fs";',
    "src/engine/task.ts": 'import "kafkajs";\nexport type Task = 1;\nawait import("../tools/a.js");',
    "src/tools/a.ts": 'import "./b.js";\nimport "vitest";',
    "src/tools/b.ts": 'import "./a.js";\nimport "../cli/main.js";',
    "src/cli/main.ts": 'import "./absent.js";\nimport "../stray/file.js";',
    "src/stray/file.ts": "export {};",
    "src/errors.ts": 'import "./values/back.js";',
  });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"), "junction");
  const command = [
    resolve("node_modules/.bin/depcruise"),
    "--config",
    resolve(".dependency-cruiser.cjs"),
    "src/**/*.ts",
  ];
  const { status, stdout } = spawnSync(process.execPath, command, { cwd: folder, encoding: "utf8" });
  expect(status).toBeGreaterThan(0);
  for (const rule of [
    "values-layer",
    "history-is-pure",
    "only-the-adapter-knows-kafkajs",
    "engine-layer",
    "every-folder-is-a-layer",
    "basics-import-no-layer",
    "no-cycles",
    "no-unresolved",
    "no-development-dependencies",
    "tools-layer",
  ]) {
    expect(stdout).toContain(rule);
  }
});
