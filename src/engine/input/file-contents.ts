import type { FlowSource } from "../../flow/topology/plan.js";
import type { FileContent, FileSource, Growth, SourceFile } from "../../sources/source.js";
import { isAsSeen, type LoadedFileEntry } from "./loaded-files.js";

export interface Identity {
  /** Of the file's bytes. */
  readonly digest: string;
  readonly content: FileContent;
}

/** How a file stands to what was loaded. */
export type Relation = "same" | Growth | "changed" | "unknown";

/** Looks into a source's files. One that waits for its turn is read for that only once. */
export class FileContents {
  private readonly identities = new Map<string, { readonly file: SourceFile; readonly identity: Identity }>();

  constructor(
    readonly files: FileSource,
    readonly settings: FlowSource,
  ) {}

  async identify(file: SourceFile): Promise<Identity> {
    const earlier = this.identities.get(file.path);
    if (earlier !== undefined && isAsSeen(file, earlier.file)) {
      return earlier.identity;
    }
    const digest = await this.files.digest(file);
    const identity = { digest, content: (await this.files.unpacked?.(file)) ?? { digest, sizeBytes: file.sizeBytes } };
    this.identities.set(file.path, { file, identity });
    return identity;
  }

  /** For a file that has been dealt with. */
  release({ path }: SourceFile): void {
    this.identities.delete(path);
  }

  async relate(file: SourceFile, { content, timeMs }: Pick<LoadedFileEntry, "content" | "timeMs">): Promise<Relation> {
    if (!content) {
      // Only bronze remembers the file, and with it the time of its records.
      if (this.settings.dated_names || this.settings.format === "kcat") {
        return "unknown";
      }
      return Math.floor(file.time.epochMillis) === Math.floor(timeMs) ? "same" : "changed";
    }
    const identity = await this.identify(file);
    if (holds(identity, content)) {
      return "same";
    }
    const isLonger = identity.content.sizeBytes > content.sizeBytes || content.fault !== undefined;
    return (isLonger ? await this.files.growth?.(file, content) : undefined) ?? "changed";
  }

  /** Under `overwrites: load`, plain rows with more lines after them are the next extract. */
  isCompletion(relation: Relation): boolean {
    const { overwrites, envelope, format, extract } = this.settings;
    const isFeed = extract !== "full" && (envelope !== "none" || format === "kcat");
    return relation === "cut" || (relation === "appended" && (overwrites !== "load" || isFeed));
  }
}

/** Format 1 knows a compressed file only by its bytes. */
export function holds({ digest, content }: Identity, loaded: FileContent): boolean {
  return loaded.digest === digest || (loaded.digest === content.digest && loaded.fault?.code === content.fault?.code);
}
