import { CupelError, rethrowUnless } from "../../errors.js";
import { openSources } from "../../flow/compile.js";
import type { Flow } from "../../flow/topology/plan.js";
import type { FileSource, SourceFile } from "../../sources/source.js";
import type { Cluster } from "../deploy.js";
import type { LoadedFileEntry } from "../input/loaded-files.js";
import type { Past } from "./past.js";

export interface FlowFile {
  readonly source: number;
  readonly file: SourceFile;
  readonly files: FileSource;
}

/** The files that the flow's sources match now. */
export async function filesOfFlow({ topology, logger }: Cluster, flow: Flow): Promise<FlowFile[]> {
  const found: FlowFile[] = [];
  for (const [source, { files }] of (await openSources(topology, flow, logger)).entries()) {
    for (const file of files === undefined ? [] : await fromTheStart(files)) {
      found.push({ source, file, files: files as FileSource });
    }
  }
  return found;
}

/** Whether a file still holds what was loaded from it. `past` must have noted the records of quarantine. */
export async function changeOfFile(
  flow: Flow,
  past: Past,
  { source, file, files }: FlowFile,
  { number, timeMs, seenAs, loadedDigest }: LoadedFileEntry,
): Promise<"same" | "changed" | "unknown"> {
  // The first release kept only the newest digest, so there its notice in quarantine has to tell.
  if (loadedDigest === undefined && past.filesSeenToChange.has(number)) {
    return "changed";
  }
  if (seenAs !== undefined) {
    return (await files.digest(file)) === (loadedDigest ?? seenAs.digest) ? "same" : "changed";
  }
  // Only bronze remembers the file, and with it the time of its records.
  const settings = flow.sources[source];
  if (settings?.dated_names || settings?.format === "kcat") {
    return "unknown";
  }
  return Math.floor(file.time.epochMillis) === timeMs ? "same" : "changed";
}

/** A series whose start cannot be read has no files to offer. */
async function fromTheStart(files: FileSource): Promise<SourceFile[]> {
  if (files.listAfter === undefined) {
    return files.list();
  }
  return files.listAfter(undefined).catch((error: unknown): SourceFile[] => {
    rethrowUnless(error, CupelError);
    return [];
  });
}
