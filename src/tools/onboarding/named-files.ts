import { isAbsolute, join } from "node:path";
import { rethrowUnless, UsageError } from "../../errors.js";
import { parseYaml } from "../../flow/topology/parse-yaml.js";
import { TopologyError } from "../../flow/topology/problems.js";
import { readText } from "../../flow/topology/read-text.js";
import type { Tree } from "../../flow/topology/tree.js";
import type { Block } from "./block.js";

const REMOTE_PATH = /^(?:dbfs:|[a-z][a-z\d+]+:\/\/)/i;

/** A path on this machine. Cloud storage needs a decision. */
export function localPath(block: Block, key: string): string | undefined {
  const path = block.text(key)?.replace(/^file:(?:\/\/)?/, "");
  if (path !== undefined && REMOTE_PATH.test(path)) {
    return block.note(
      "decision",
      key,
      "Cupel reads and writes folders. Mount or copy this location, and give that path.",
    );
  }
  return path;
}

/** The schemas, expectations and transformations that flows name. Each is read once. */
export class NamedFiles {
  private readonly texts = new Map<string, string>();
  private readonly trees = new Map<string, Tree>();

  constructor(private readonly folder: string) {}

  text(block: Block, key: string): Promise<string | undefined> {
    return this.reporting(block, key, (file) => this.textOf(file));
  }

  tree(block: Block, key: string): Promise<Tree | undefined> {
    return this.reporting(block, key, async (file) => {
      const tree = this.trees.get(file) ?? parseYaml(await this.textOf(file), file);
      this.trees.set(file, tree);
      return tree;
    });
  }

  private async textOf(file: string): Promise<string> {
    const text = this.texts.get(file) ?? (await readText(file));
    this.texts.set(file, text);
    return text;
  }

  private async reporting<Contents>(
    block: Block,
    key: string,
    read: (file: string) => Promise<Contents>,
  ): Promise<Contents | undefined> {
    const path = localPath(block, key);
    try {
      return path === undefined ? undefined : await read(isAbsolute(path) ? path : join(this.folder, path));
    } catch (error) {
      rethrowUnless(error, UsageError);
      const message = error instanceof TopologyError ? error.message.replaceAll("\n", " ") : error.message;
      return block.note("fault", key, message);
    }
  }
}
