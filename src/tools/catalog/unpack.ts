import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join, posix, relative, sep } from "node:path";
import type { Topology } from "../../flow/topology/plan.js";
import { codeOf } from "../../log/local/faults.js";
import type { Kind, Spec } from "./entry.js";
import { type Settings, withPaths } from "./paths.js";

/**
 * Puts a version's files into the data directory, and gives the settings that name those copies. The folder is named
 * for its contents, so a module that changed is never taken from the cache of loaded ones.
 */
export async function unpack(kind: Kind, spec: Spec, { baseDir, dataDir }: Topology): Promise<Settings> {
  const files = Object.entries(spec.files);
  if (files.length === 0) {
    return spec;
  }
  const home = join(dataDir, "catalog", "files");
  const folder = join(home, createHash("sha256").update(JSON.stringify(files)).digest("hex").slice(0, 32));
  // Room for paths that begin with "..", so that none leads out of the folder.
  const depth = Math.max(...files.map(([path]) => path.split(/[\\/]/).filter((part) => part === "..").length));
  const inner = "_/".repeat(depth);
  if (!existsSync(folder)) {
    await writeFolder(
      folder,
      files.map(([path, text]) => [posix.join(".", inner, path), text]),
    );
    await linkPackages(home, baseDir);
  }
  return withPaths(kind, spec, (path) =>
    relative(baseDir, join(folder, inner, path))
      .split(sep)
      .join("/"),
  );
}

/** Other processes may be doing the same, so the folder appears whole. */
async function writeFolder(folder: string, files: readonly (readonly [string, string])[]): Promise<void> {
  await mkdir(dirname(folder), { recursive: true });
  const draft = await mkdtemp(`${folder}.`);
  try {
    for (const [path, text] of files) {
      await mkdir(dirname(join(draft, path)), { recursive: true });
      await writeFile(join(draft, path), text, { flush: true });
    }
    await rename(draft, folder);
  } catch (error) {
    if (!existsSync(folder)) {
      throw error;
    }
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Modules import packages from the topology's project, wherever the data directory is. */
async function linkPackages(home: string, folder: string): Promise<void> {
  const packages = join(folder, "node_modules");
  if (existsSync(packages)) {
    await symlink(packages, join(home, "node_modules"), "junction").catch((error: unknown) => {
      if (codeOf(error) !== "EEXIST") {
        throw error;
      }
    });
  } else if (dirname(folder) !== folder) {
    await linkPackages(home, dirname(folder));
  }
}
