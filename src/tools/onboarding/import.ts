import { writeFile } from "node:fs/promises";
import { basename, dirname, relative, resolve, sep } from "node:path";
import { messageOf, UsageError } from "../../errors.js";
import { type TopologyOptions, topologyOfTree } from "../../flow/topology/load.js";
import { parseYaml } from "../../flow/topology/parse-yaml.js";
import { overlay, treeOf } from "../../flow/topology/tree.js";
import { checkTranslation } from "./check.js";
import { isBlocking, type Note } from "./notes.js";
import { topologyText } from "./topology-text.js";
import { translateOnboarding } from "./translate.js";
import { baseDirOf, readAnywhere } from "./whereabouts.js";

export interface Imported {
  readonly notes: readonly Note[];
  /** Undefined while there is a fault, or a decision to make. */
  readonly text: string | undefined;
}

const UNSET_VARIABLE = /^The environment variable \w+ is not set/;

/** The topology that an onboarding file stands for, as it would be written at `output`. */
export async function importOnboarding(
  file: string,
  output: string,
  { env, group, name, brokers }: Pick<TopologyOptions, "env" | "group" | "name" | "brokers">,
): Promise<Imported> {
  const root = parseYaml(await readAnywhere(file), file);
  if (root.kind !== "list") {
    throw new UsageError(`${file} is no onboarding file, which is a list of flows.`);
  }
  const translation = await translateOnboarding(root, file, env);
  const tree = overlay(translation.tree, treeOf({ name, kafka: brokers === undefined ? undefined : { brokers } }));
  const checked = await checkTranslation(translation, (onWarning) =>
    topologyOfTree(tree, { group, baseDir: baseDirOf(file), variables: {}, onWarning }),
  );
  // Variables are written as they stand, so none needs a value yet.
  const notes = checked.notes.filter(({ message }) => !UNSET_VARIABLE.test(message));
  const wayBack = relative(resolve(dirname(output)), resolve(baseDirOf(file)))
    .split(sep)
    .join("/");
  const options = { fileName: basename(file), group, wayBack };
  return { notes, text: notes.some(isBlocking) ? undefined : topologyText({ ...translation, tree }, options) };
}

export async function saveImported(output: string, text: string, overwrites = false): Promise<void> {
  try {
    await writeFile(output, text, { flag: overwrites ? "w" : "wx" });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === "EEXIST";
    throw new UsageError(
      exists
        ? `${output} exists. Name another file with --output, or add --force.`
        : `Cannot write ${output}: ${messageOf(error)}`,
    );
  }
}
