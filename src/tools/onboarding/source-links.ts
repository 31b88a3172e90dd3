import type { Companion } from "./companion.js";
import { computesAny } from "./history.js";
import { type Layer, qualified, type Source, type SourceInput } from "./model.js";
import { folderOfTable } from "./sinks.js";
import { allOf, columnsOf } from "./sql-text.js";
import type { Tables } from "./tables.js";

export interface FlowContext {
  readonly tables: Tables;
  readonly companion: Companion;
}

export interface LinkedSources {
  readonly settings: SourceInput[];
  /** The file's tables that they read. */
  readonly upstream: Layer[];
}

/** A table's sources, with the tables that they name found, and read as full extracts where it takes snapshots. */
export function sourcesOf(layer: Layer, context: FlowContext): LinkedSources {
  const { places } = layer.block.scope;
  const linked: LinkedSources = { settings: [], upstream: [] };
  for (const source of layer.sources) {
    const upstream = source.reads && context.tables.find(source.reads.name);
    const position = places.of(source.settings);
    const settings =
      upstream === undefined ? [external(source, layer, context)] : internal(source, upstream, layer, context);
    linked.settings.push(...settings.map((each) => places.mark(each, position)));
    linked.upstream.push(...(upstream === undefined ? [] : [upstream]));
  }
  return linked;
}

function external({ settings, reads, isSnapshot }: Source, layer: Layer, { companion }: FlowContext): SourceInput {
  const delta = reads && folderOfTable(qualified(reads.name), reads.block, reads.key, companion);
  reads?.block.mapped(reads.key, "source.delta");
  const source = { ...(delta !== undefined && { delta }), ...settings };
  if (!layer.changes?.isFromSnapshots) {
    return source;
  }
  if (!isSnapshot && source.delta === undefined) {
    layer.changes.block.note("fault", "", "This needs full extracts. Give every source `source_format: snapshot`.");
  }
  return { ...source, extract: "full" };
}

function internal(source: Source, upstream: Layer, layer: Layer, context: FlowContext): SourceInput[] {
  const { name, select, where, once, ...options } = source.settings;
  if (layer.changes?.isFromSnapshots && upstream.changes === undefined) {
    return snapshotsOf(upstream, layer, { select, where }, context);
  }
  const holder = upstream.kind === "bronze" && upstream.changes === undefined ? "bronze" : "silver";
  const flow = `${context.tables.flowOf(upstream)}.${holder}`;
  source.reads?.block.mapped(source.reads.key, `source.flow: ${flow}`);
  if (options.envelope !== undefined || options.start_version !== undefined) {
    source.reads?.block.note(
      "decision",
      source.reads.key,
      "This table is a topic here, and its changes arrive as they are. Remove readChangeFeed and startingVersion, and what reads their columns.",
    );
  }
  return [{ flow, name, select, where, once }];
}

/** A bronze table of appended snapshots no longer shows where each one ends, so its sources are read again. */
function snapshotsOf(bronze: Layer, layer: Layer, own: SourceInput, context: FlowContext): SourceInput[] {
  const drops = bronze.rules
    .filter(({ severity }) => severity === "fatal" || severity === "stop")
    .map(({ check }) => check);
  const addsColumns = bronze.sources.some(({ settings }) => settings.select !== undefined);
  if (addsColumns || computesAny(own.select, columnsOf(...drops))) {
    layer.changes?.block.note(
      "decision",
      "",
      "Bronze changes the snapshots' rows before this table does. Add bronze_apply_changes_from_snapshot, with scd_type 1.",
    );
  }
  return bronze.sources.map((source) => {
    const settings = external(source, layer, context);
    return { ...settings, select: own.select, where: allOf([settings.where ?? [], drops, own.where ?? []].flat()) };
  });
}
