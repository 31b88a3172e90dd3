import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { CupelError, UsageError } from "../../errors.js";
import { loadTopology } from "../library/load.js";
import { importStep } from "../steps/module.js";
import { findTestFiles, runTestFile } from "../testing/run-tests.js";
import { activeWith, assemble } from "./assemble.js";
import { capture } from "./capture.js";
import type { Definition } from "./definition.js";
import type { Draft, Item, Spec, Written } from "./entry.js";
import type { Ledger, Version } from "./ledger.js";
import { carryOver } from "./merge.js";
import { isInGroup, isOutdated, isSame, labelOf, parseSelectors } from "./select.js";

/** The file's flows and steps that are named, or all of the group. One that the file no longer has is to be retired. */
export async function draftProposal(
  definition: Definition,
  ledger: Ledger,
  names: readonly string[],
): Promise<Draft[]> {
  const { file, options } = definition;
  await loadTopology(file, { ...options, inspect: true });
  const inFile = await capture(definition);
  const gone = ledger.active.filter((version) => !inFile.some((draft) => isSame(draft, version)));
  const known = [...inFile, ...gone];
  const selectors = parseSelectors(names, known);
  if (selectors.some(({ version }) => version !== undefined)) {
    throw new UsageError("The catalog numbers new versions itself. Give only names.");
  }
  const isChosen = (draft: Draft): boolean =>
    names.length === 0 ? isInGroup(draft, options.group) : selectors.some((selector) => isSame(selector, draft));
  const drafts = known
    .filter(isChosen)
    .map((draft) => (inFile.includes(draft) ? draft : { kind: draft.kind, name: draft.name, spec: null }));
  if (newItems(ledger, drafts).length > 0) {
    await requireLoadable(definition, inFile);
    await requirePassingTests(definition, inFile);
  }
  return drafts;
}

/** Approved versions of one environment, under the overrides that the file has for another. */
export async function draftPromotion(
  source: Definition,
  target: Definition,
  ledger: Ledger,
  versions: readonly Version[],
): Promise<Draft[]> {
  const unapproved = versions.find(({ status }) => status === "staged" || status === "rejected");
  if (unapproved !== undefined) {
    throw new CupelError(
      `${labelOf(unapproved)} is ${unapproved.status} in ${source.frame.env}. Only an approved version can be promoted.`,
    );
  }
  const [inSource, inTarget] = [await capture(source), await capture(target)];
  const drafts = versions.flatMap((version): Draft[] => {
    const specIn = (all: readonly Draft[]): Written | undefined =>
      all.find((draft) => isSame(draft, version))?.spec as Written | undefined;
    const spec = version.spec && carryOver(version.spec as unknown as Written, specIn(inSource), specIn(inTarget));
    const origin = `${source.frame.env}@${version.version}`;
    // The file leaves it out of the target environment.
    return spec === undefined ? [] : [{ kind: version.kind, name: version.name, spec: spec as Spec | null, origin }];
  });
  if (newItems(ledger, drafts).length > 0) {
    await requireLoadable(target, activeWith(ledger, drafts));
    // The tests belong to the file as it is now. An older version passed those of its own time.
    const isAsInFile = (draft: Draft): boolean =>
      isDeepStrictEqual(draft.spec, inTarget.find((other) => isSame(other, draft))?.spec ?? null);
    if (drafts.every(isAsInFile)) {
      await requirePassingTests(target, inTarget);
    }
  }
  return drafts;
}

/** Numbers the drafts that are neither active nor waiting already. */
export function newItems(ledger: Ledger, drafts: readonly Draft[]): Item[] {
  return drafts.flatMap((draft) => {
    const history = ledger.historyOf(draft.kind, draft.name);
    const isPresent = (version: Version): boolean =>
      version.status === "active" || (version.status === "staged" && !isOutdated(ledger, version));
    const isKnown = history.some((version) => isPresent(version) && isDeepStrictEqual(version.spec, draft.spec));
    const hasNothingToRetire = draft.spec === null && ledger.activeOf(draft.kind, draft.name) === undefined;
    return isKnown || hasNothingToRetire ? [] : [{ ...draft, version: history.length + 1 }];
  });
}

/** The stored copies are what is checked, so a module that needs more than the version holds fails here. */
async function requireLoadable(definition: Definition, drafts: readonly Draft[]): Promise<void> {
  const { steps, baseDir } = await assemble(definition, drafts, { inspect: true });
  for (const module of steps.flatMap((step) => step.module ?? [])) {
    await importStep(resolve(baseDir, module));
  }
}

async function requirePassingTests(definition: Definition, drafts: readonly Draft[]): Promise<void> {
  const topology = await assemble(definition, drafts, { offline: true });
  const failed: string[] = [];
  for (const file of await findTestFiles(definition.file)) {
    for await (const { name, failure } of runTestFile(topology, file)) {
      if (failure !== undefined) {
        failed.push(`"${name}" (${failure.position?.file}:${failure.position?.line})`);
      }
    }
  }
  if (failed.length > 0) {
    throw new CupelError(
      `Nothing is staged, since tests fail: ${failed.join(", ")}. \`cupel test\` shows the details.`,
    );
  }
}
