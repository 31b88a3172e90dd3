import { basename } from "node:path/posix";
import { MAX_ERASURE_HASHES } from "../../limits.js";
import { boundsOf } from "../../log/scan.js";
import { addressOf } from "../../sources/addresses.js";
import { chunksOf, groupBy } from "../../values/collections.js";
import { type Erasure, fileMark, hashOfKey, type Reach } from "../control/forgotten.js";
import { type Cluster, sourcePartitions } from "../deploy.js";
import { isAsSeen, loadedFileKey } from "../input/loaded-files.js";
import { filesOfFlow } from "../replay/files.js";
import { Past } from "../replay/past.js";
import { cellJoiner } from "../tables/cells.js";
import type { Clue } from "./following/clues.js";
import type { Holding } from "./following/follow.js";

export async function erasuresOf(cluster: Cluster, holding: Holding): Promise<Erasure[]> {
  const reach = await reachOf(cluster, holding);
  const alike = groupBy(holding.clues, ({ columns, source }) => JSON.stringify([columns, source]));
  return [...alike.values()].flatMap((clues) => {
    const { columns: keyColumns, source } = clues[0] as Clue;
    const keys = new Set(clues.flatMap(({ values }) => values).map(cellJoiner(keyColumns)));
    const chunks = chunksOf([...keys].map(hashOfKey), MAX_ERASURE_HASHES);
    return chunks.map(([keyHash = "", ...otherHashes]) => ({ keyHash, otherHashes, keyColumns, source, ...reach }));
  });
}

/** Describes the input that is there now, so that the subject's records in it can be told from later ones. */
async function reachOf(cluster: Cluster, { deployment, arrivals }: Holding): Promise<Reach> {
  const { flow, manifest } = deployment;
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
  for (const { recordId, fileName, receivedAtMs } of arrivals) {
    if (fileName !== undefined) {
      noteFile(addressOf(recordId)?.source ?? -1, fileName, receivedAtMs, atMs);
    }
    atMs = Math.max(atMs, receivedAtMs);
  }

  const endOffsets: Record<string, number> = {};
  const epochs: Record<string, number> = {};
  for (const { name, ...partition } of await sourcePartitions(log, flow)) {
    endOffsets[name] = (await boundsOf(log, partition)).written;
    epochs[name] = (await past.epochNow(cluster, name, partition)) ?? 0;
  }

  const lastFileNumber = Math.max(past.lastFileNumber, past.first?.lastFileNumber ?? 0);
  return { endOffsets, epochs, lastFileNumber, files, atMs };
}
