// Lets `npm start` and `npm test` work in a fresh clone, and after a pull that changed the dependencies.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const readJson = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : {});

const { dependencies, devDependencies } = readJson("package.json");
const locked = readJson("package-lock.json").packages ?? {};
const isInstalled = (name) =>
  readJson(`node_modules/${name}/package.json`).version === (locked[`node_modules/${name}`]?.version ?? "unlocked");

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  const command = "npm ci --include=dev --ignore-scripts --no-audit --no-fund";
  process.exitCode = spawnSync(command, { stdio: "inherit", shell: true }).status ?? 1;
}
