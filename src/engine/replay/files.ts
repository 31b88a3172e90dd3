import { CupelError } from "../../errors.js";
import { openSources } from "../../flow/compile.js";
import type { Flow } from "../../flow/topology/plan.js";
import type { FileSource, SourceFile } from "../../sources/source.js";
import type { Cluster } from "../deploy.js";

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

/** A series whose start cannot be read has no files to offer. */
async function fromTheStart(files: FileSource): Promise<SourceFile[]> {
  if (files.listAfter === undefined) {
    return files.list();
  }
  return files.listAfter(undefined).catch((error: unknown): SourceFile[] => {
    if (error instanceof CupelError) {
      return [];
    }
    throw error;
  });
}
