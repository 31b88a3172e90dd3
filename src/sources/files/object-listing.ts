import picomatch from "picomatch";
import { requireObjectAddress } from "../../formats/storage/locations.js";
import { openPath } from "../../formats/storage/open.js";
import type { FileStatus, ListOptions, StorageAccess, StoragePath } from "../../formats/storage/storage.js";
import { Instant } from "../../values/instant.js";
import type { SourceSettings } from "../settings.js";
import type { SeenFile, SourceFile } from "../source.js";
import { dateInName } from "./dated-names.js";
import type { Listing } from "./listing.js";
import { TEMPORARY_NAME, withAnyCaseExtension } from "./matching-paths.js";
import { compareNaturally } from "./natural-order.js";

/** Where a glob begins for certain. Brackets alone are part of a name, as in `exports (2)/`. */
const WILDCARD = /[*?[{]/;
const AFTER_PLAIN_START = /[*?[{(!+@\\].*/s;
/** The most requests that a poll costs on average while new objects keep coming. */
const BUSY_PAGES_PER_POLL = 10;

/** What the last whole listing found. */
interface Survey {
  readonly files: SourceFile[];
  readonly pages: number;
  /** The last of all that were listed, whether it matched or not. */
  readonly lastPath: string | undefined;
  pollsSince: number;
}

/** Lists the objects that a URL matches: one object, a folder or a glob. */
export class ObjectListing implements Listing {
  private readonly folder: StoragePath;
  /** Undefined if the URL has no wildcard. */
  private readonly glob: string | undefined;
  private readonly options: ListOptions;
  private survey: Survey | undefined;

  constructor(
    access: StorageAccess,
    url: string,
    private readonly settings: Pick<SourceSettings, "dated_names">,
  ) {
    const { root, key } = requireObjectAddress(url);
    const parts = key.split("/");
    const firstWild = parts.findIndex((part) => WILDCARD.test(part));
    this.glob = firstWild < 0 ? undefined : withAnyCaseExtension(parts.splice(firstWild).join("/"));
    this.folder = openPath([root, ...parts].join("/"), access);
    const { glob = "**" } = this;
    this.options = { prefix: glob.replace(AFTER_PLAIN_START, ""), isDeep: /\/|\*\*/.test(glob) };
  }

  async list(): Promise<SourceFile[]> {
    const { folder, glob } = this;
    const single = glob === undefined ? await folder.status() : undefined;
    if (single !== undefined) {
      this.survey = undefined;
      return [this.describe(folder.location, single)];
    }
    const matches = picomatch(glob ?? "**", { windows: false });
    const files: SourceFile[] = [];
    let pages = 0;
    let lastPath: string | undefined;
    for await (const page of folder.list(this.options)) {
      const matching = page.filter(({ path }) => matches(path) && !TEMPORARY_NAME.test(path));
      files.push(...matching.map((file) => this.describe(`${folder}/${file.path}`, file)));
      pages++;
      lastPath = page.at(-1)?.path ?? lastPath;
    }
    files.sort((left, right) => compareNaturally(left.path, right.path));
    this.survey = { files, pages, lastPath, pollsSince: 0 };
    return files;
  }

  /**
   * A listing of N pages is repeated every N polls, which finds late and replaced objects. An object past the last name
   * brings it forward, and is not handed over alone: an earlier delivery that was still unseen would load after it.
   */
  async poll(): Promise<SourceFile[]> {
    const { survey } = this;
    if (survey === undefined || ++survey.pollsSince >= survey.pages) {
      return this.list();
    }
    const mayHurry = survey.pollsSince * BUSY_PAGES_PER_POLL >= survey.pages;
    return mayHurry && (await this.hasAnyAfter(survey.lastPath)) ? this.list() : survey.files;
  }

  async isUnchanged(file: SeenFile): Promise<boolean> {
    const status = await this.folder.at(file.path).status();
    const isUnchanged = status?.sizeBytes === file.sizeBytes && status.tag === file.tag;
    this.survey = isUnchanged ? this.survey : undefined;
    return isUnchanged;
  }

  /** Bound to the version that was listed, so that no load mixes two. */
  storedAt({ path, tag }: SourceFile): StoragePath {
    return this.folder.at(path, tag);
  }

  private async hasAnyAfter(after: string | undefined): Promise<boolean> {
    for await (const firstPage of this.folder.list({ ...this.options, after })) {
      return firstPage.length > 0;
    }
    return false;
  }

  /** An object appears whole, so none has to settle. */
  private describe(path: string, { sizeBytes, modifiedAtMs, tag }: FileStatus): SourceFile {
    const time = (this.settings.dated_names ? dateInName(path) : undefined) ?? new Instant(modifiedAtMs);
    return { path, sizeBytes, modifiedAtMs, tag, time, settled: true };
  }
}
