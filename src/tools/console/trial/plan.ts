import { rethrowUnless } from "../../../errors.js";
import type { Flow, Topology } from "../../../flow/topology/plan.js";
import { TopologyError } from "../../../flow/topology/problems.js";
import { activeWith, assemble } from "../../catalog/assemble.js";
import type { Definition } from "../../catalog/definition.js";
import type { Written } from "../../catalog/entry.js";
import type { Ledger, Version } from "../../catalog/ledger.js";
import { isOutdated, isSame } from "../../catalog/select.js";
import { flowsToTry } from "../../catalog/upstream.js";
import { memberOf } from "../../catalog/written.js";
import { newVariables } from "./written-reach.js";

/** What a trial of a version would run. Making it runs no code, and reads no input, login or secret. */
export interface TrialPlan {
  readonly version: Version;
  /** The other waiting versions that it is tried with. */
  readonly companions: readonly Version[];
  /** As the console shows it in its other views. */
  readonly served: Topology;
  readonly before: Topology;
  readonly after: Topology;
  /** The flows of `after` that are run. None for a step. */
  readonly tried: readonly Flow[];
}

/** The waiting versions that run in this one's trial: the new flows that it reads, or the steps of its program. */
export function runTogether(ledger: Ledger, version: Version): Version[] {
  const waiting = othersWaiting(ledger, version).filter(({ kind }) => kind === version.kind);
  if (version.kind === "step") {
    return waiting.filter((other) => programOf(ledger, other) === programOf(ledger, version));
  }
  const fresh = waiting.filter(({ name }) => !ledger.active.some((one) => isSame(one, { kind: "flow", name })));
  const together = new Set([version]);
  for (const { spec } of together) {
    const read = [spec?.settings.source ?? []].flat().map((source) => String(memberOf(source as Written, "flow")));
    for (const other of fresh.filter(({ name }) => read.some((table) => table.startsWith(`${name}.`)))) {
      together.add(other);
    }
  }
  return [...together].slice(1);
}

/** A version that does not fit the active ones may do so with the others that wait. */
export async function planTrial(
  definition: Definition,
  ledger: Ledger,
  version: Version,
  served: Topology,
): Promise<TrialPlan> {
  const before = await assemble(definition, ledger.active, { without: "secrets" });
  const planWith = async (companions: readonly Version[]): Promise<TrialPlan> => {
    const after = await assemble(definition, activeWith(ledger, [version, ...companions]), { without: "secrets" });
    const tried = version.kind === "flow" ? flowsToTry(version.name, after, before) : [];
    return { version, companions, served, before, after, tried };
  };
  const together = runTogether(ledger, version);
  try {
    return await planWith(together);
  } catch (error) {
    rethrowUnless(error, TopologyError);
    const isUsable = (other: Version): boolean => together.includes(other) || newVariables(ledger, other).length === 0;
    return planWith(othersWaiting(ledger, version).filter(isUsable));
  }
}

export function flowIn({ flows }: Topology, name: string): Flow | undefined {
  return flows.find((flow) => flow.name === name);
}

/** Of each other flow and step, the newest. */
function othersWaiting(ledger: Ledger, version: Version): Version[] {
  const waiting = ledger.versions.filter((one) => one.status === "staged" && !isOutdated(ledger, one));
  return waiting.filter((one) => !isSame(one, version) && one === waiting.findLast((other) => isSame(one, other)));
}

/** One that retires a step belongs to that step's program. */
function programOf(ledger: Ledger, { kind, name, spec }: Version): Written {
  return (spec ?? ledger.activeOf(kind, name)?.spec)?.settings.program ?? "main";
}
