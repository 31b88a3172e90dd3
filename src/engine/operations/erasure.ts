import { basename } from "node:path/posix";
import { boundsOf } from "../../log/scan.js";
import { type Erasure, fileMark, hashOfKey } from "../control/forgotten.js";
import { type Cluster, type Deployment, sourcePartitions } from "../deploy.js";
import { loadedFileKey } from "../input/loaded-files.js";
import { filesOfFlow } from "../replay/files.js";
import { Past } from "../replay/past.js";
import { type Cell, cellJoiner, cellText, splitCells } from "../tables/cells.js";
import { numberIn } from "../tables/key-filter.js";
import type { FoundKey } from "./find-key.js";

const MAX_RETYPED_KEYS = 64;

/** Describes the input that is there now, so that the key's records in it can be told from later ones. */
export async function erasureOf(cluster: Cluster, { flow, manifest }: Deployment, found: FoundKey): Promise<Erasure> {
  const { log } = cluster;
  const present = await filesOfFlow(cluster, flow);
  const past = await Past.read(log, manifest);

  const files: Record<string, number> = {};
  const noteFile = (path: string, timeMs: number): void => {
    files[fileMark(`/${path}`)] = Number.MAX_SAFE_INTEGER;
    // A file that is moved keeps its base name and its time. A later one of that name has a later time.
    const mark = fileMark(basename(path));
    files[mark] = Math.max(timeMs, files[mark] ?? timeMs);
  };
  for (const { source, file } of present) {
    if (past.files.get(loadedFileKey(source, file.path))?.isLoaded !== true) {
      noteFile(file.path, file.time.epochMillis);
    }
  }
  let atMs = Date.now();
  for (const { fileName, receivedAtMs } of found.arrivals) {
    if (fileName !== undefined) {
      noteFile(fileName, receivedAtMs);
    }
    atMs = Math.max(atMs, receivedAtMs);
  }

  const endOffsets: Record<string, number> = {};
  const epochs: Record<string, number> = {};
  for (const { name, ...partition } of await sourcePartitions(log, flow)) {
    endOffsets[name] = (await boundsOf(log, partition)).written;
    epochs[name] = (await past.epochNow(log, name, partition)) ?? 0;
  }

  const cells = splitCells(found.key);
  return {
    keyHash: hashOfKey(found.key),
    retypedHashes: found.hasMixedTypes ? [] : retypedKeys(cells).map(hashOfKey),
    keyColumns: [...cells.keys()],
    endOffsets,
    epochs,
    lastFileNumber: Math.max(past.lastFileNumber, past.first?.lastFileNumber ?? 0),
    files,
    atMs,
  };
}

/** The key as a changed `schema` would make it, with text for numbers or numbers for text. */
function retypedKeys(cells: ReadonlyMap<string, Cell>): string[] {
  let keys: Cell[][] = [[]];
  for (const cell of cells.values()) {
    const retyped = cell.startsWith('"') ? numberIn(cellText(cell))?.toCanonical() : JSON.stringify(cell);
    const forms = retyped === undefined ? [cell] : [cell, retyped];
    keys = keys.flatMap((lead) => forms.map((form) => [...lead, form])).slice(0, MAX_RETYPED_KEYS);
  }
  return keys.slice(1).map(cellJoiner([...cells.keys()]));
}
