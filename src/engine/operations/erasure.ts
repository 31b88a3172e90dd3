import { basename } from "node:path/posix";
import { numberIn } from "../../flow/keys.js";
import { boundsOf } from "../../log/scan.js";
import { addressOf } from "../../sources/addresses.js";
import { type Erasure, fileMark, hashOfKey } from "../control/forgotten.js";
import { type Cluster, type Deployment, sourcePartitions } from "../deploy.js";
import { isAsSeen, loadedFileKey } from "../input/loaded-files.js";
import { filesOfFlow } from "../replay/files.js";
import { Past } from "../replay/past.js";
import { type Cell, cellJoiner, cellText, splitCells } from "../tables/cells.js";
import type { FoundKey } from "./find-key.js";

const MAX_RETYPED_KEYS = 64;

/** Describes the input that is there now, so that the key's records in it can be told from later ones. */
export async function erasureOf(cluster: Cluster, { flow, manifest }: Deployment, found: FoundKey): Promise<Erasure> {
  const { log } = cluster;
  const present = await filesOfFlow(cluster, flow);
  const past = await Past.read(log, manifest);

  const files: Record<string, number> = {};
  const mark = (name: string, timeMs: number): void => {
    files[fileMark(name)] = Math.max(timeMs, files[fileMark(name)] ?? timeMs);
  };
  const noteFile = (source: number, path: string, timeMs: number, touchedUntilMs: number): void => {
    // A file that is moved keeps its base name and its time. A later one of that name has a later time.
    mark(basename(path), timeMs);
    if (flow.sources[source]?.overwrites !== "load") {
      mark(`/${path}`, Math.max(timeMs, touchedUntilMs));
    }
  };
  let atMs = Date.now();
  for (const { source, file } of present) {
    const entry = past.files.get(loadedFileKey(source, file.path));
    if (entry?.isLoaded !== true) {
      noteFile(source, file.path, file.time.epochMillis, Number.MAX_SAFE_INTEGER);
    } else if (entry.changedFromMs !== undefined || !isAsSeen(file, entry.seenAs)) {
      noteFile(source, file.path, file.time.epochMillis, atMs);
    }
  }
  for (const { recordId, fileName, receivedAtMs } of found.arrivals) {
    if (fileName !== undefined) {
      noteFile(addressOf(recordId)?.source ?? -1, fileName, receivedAtMs, atMs);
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
