import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Control } from "../../engine/control/control.js";
import { diffColumnSets } from "../../flow/columns/column-set.js";
import type { Flow, Topology } from "../../flow/topology/plan.js";
import type { Log } from "../../log/log.js";
import { withLog } from "../../log/open.js";
import type { Logger } from "../../logger.js";
import { type AssemblyOptions, activeWith, assemble } from "./assemble.js";
import type { Definition } from "./definition.js";
import type { VersionId } from "./entry.js";
import type { Ledger, Version } from "./ledger.js";
import { replayAdvice, replayReasons } from "./review.js";
import { diffTrials, type RowChange } from "./row-diff.js";
import { Sample } from "./sample.js";
import { isOutdated } from "./select.js";
import { diffFiles, diffSettings, type FileChange, type SettingChange } from "./spec-diff.js";
import { type Trial, tryFlows } from "./trial.js";
import { flowsToTry } from "./upstream.js";

export interface DiffOptions {
  /** How many of the newest records of each source to try the versions on. With 0 no rows are compared. */
  readonly records?: number | undefined;
  /** For steps that need one, such as 202412. */
  readonly period?: string | undefined;
}

/** What would change if a version took the active one's place. */
export interface VersionDiff extends VersionId {
  readonly active: number | undefined;
  readonly settings: readonly SettingChange[];
  readonly files: readonly FileChange[];
  /** Why it needs a replay. Empty if it needs none. */
  readonly replay: readonly string[];
  /** How many records the comparison of a flow rests on. */
  readonly records: number;
  /** Undefined if none were compared, as when the version cannot run. `notes` then says why. */
  readonly rows: readonly RowChange[] | undefined;
  readonly notes: readonly string[];
}

interface Comparison {
  readonly definition: Definition;
  readonly ledger: Ledger;
  readonly log: Log;
  readonly logger: Logger;
  readonly control: Control;
  readonly before: Topology;
  readonly after: Topology;
}

const DEFAULT_RECORDS = 1000;

/** `companions` take their active versions' place too, and get no diff of their own. */
export async function diffVersions(
  definition: Definition,
  ledger: Ledger,
  versions: readonly Version[],
  options: DiffOptions,
  logger: Logger,
  companions: readonly Version[] = [],
): Promise<VersionDiff[]> {
  const { frame } = definition;
  const assembly: AssemblyOptions = {
    without: options.records === 0 ? "secrets" : "sinks",
    versionColumn: frame.catalog.version_column,
  };
  const before = await assemble(definition, ledger.active, assembly);
  const after = await assemble(definition, activeWith(ledger, [...versions, ...companions]), assembly);
  return withLog(frame, { access: "read", logger }, async (log) => {
    const control = await Control.read(log, frame.name);
    const comparison = { definition, ledger, log, logger, control, before, after };
    const diffs: VersionDiff[] = [];
    for (const version of versions) {
      diffs.push(await diffOf(comparison, version, options));
    }
    return diffs;
  });
}

async function diffOf(comparison: Comparison, version: Version, options: DiffOptions): Promise<VersionDiff> {
  const { definition, ledger } = comparison;
  const { kind, name, spec } = version;
  const active = ledger.activeOf(kind, name);
  const flow = kind === "flow" ? flowIn(comparison.after, name) : undefined;
  const replay = flow === undefined ? [] : replayReasons(comparison.control, flow);
  const isStale = version.status === "staged" && isOutdated(ledger, version);
  const notes = [
    ...(isStale ? ["It is outdated, and must be proposed again."] : []),
    ...(spec === null ? [`It retires the ${kind}. Its tables stay as they are.`] : []),
    ...(replay.length > 0 ? [replayAdvice(definition, version)] : columnNotes(comparison.control, flow)),
  ];
  const effect = await effectOf(comparison, version, spec === null ? { records: 0 } : options);
  return {
    kind,
    name,
    version: version.version,
    active: active?.version,
    settings: diffSettings(active?.spec ?? null, spec),
    files: diffFiles(active?.spec ?? null, spec),
    replay,
    ...effect,
    notes: [...notes, ...effect.notes],
  };
}

function flowIn(topology: Topology, name: string): Flow | undefined {
  return topology.flows.find((flow) => flow.name === name);
}

function columnNotes(control: Control, flow: Flow | undefined): string[] {
  const deployed = flow && control.manifestOf(flow.name)?.columns;
  const lines = flow && deployed ? diffColumnSets(deployed, flow.columns) : [];
  return lines.length === 0
    ? []
    : [`The system columns change only with \`cupel columns reconcile --catalog\`: ${lines.join("; ")}.`];
}

async function effectOf(
  { log, logger, control, before, after }: Comparison,
  { kind, name }: Version,
  { records = DEFAULT_RECORDS, period }: DiffOptions,
): Promise<Pick<VersionDiff, "records" | "rows" | "notes">> {
  if (records === 0) {
    return { records, rows: undefined, notes: [] };
  }
  const folder = await mkdtemp(join(tmpdir(), "cupel-diff-"));
  try {
    const sample = new Sample(log, folder, records, logger);
    const tryIn = async (topology: Topology): Promise<Trial> => {
      if (kind === "step") {
        const { tryPrograms } = await import("./step-trial.js");
        // A step that moves to another program changes both.
        const own = [...before.steps, ...after.steps].filter((step) => step.name === name);
        return tryPrograms(log, topology, { programs: new Set(own.map(({ program }) => program)), period, folder });
      }
      return tryFlows(control, topology, flowsToTry(name, topology, before), sample);
    };
    const [was, is] = [await tryIn(before), await tryIn(after)];
    const notes = [
      ...new Set([...was.notes, ...is.notes]),
      ...(await sample.changesMeanwhile()),
      ...(was.failure === undefined ? [] : [`The active version stops on this input. ${was.failure}`]),
      ...(is.failure === undefined ? [] : [`This version stops on this input. ${is.failure}`]),
    ];
    const rows = diffTrials(was, is);
    // A step that fails writes nothing, and two flows that stop alike say nothing of the records that they did not reach.
    const isVoid = is.failure !== undefined && (kind === "step" || rows.length === 0);
    return { records: Math.max(was.records, is.records), rows: isVoid ? undefined : rows, notes };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
