import { nameToDdl } from "../../values/ddl.js";
import {
  computesAny,
  historySettings,
  missingFrom,
  readsDroppedColumn,
  steeringColumns,
  tableSettings,
} from "./history.js";
import {
  type Changes,
  type Entry,
  type FlowInput,
  type Layer,
  qualified,
  type RuleInput,
  type SinkInput,
  type SourceInput,
} from "./model.js";
import { type FlowContext, sourcesOf } from "./source-links.js";
import { allOf, columnsOf, notTrue } from "./sql-text.js";
import { asFlowName, type Tables } from "./tables.js";

export interface PlannedFlow {
  readonly name: string;
  readonly entry: Entry;
  /** For the comment above it. */
  readonly purpose: string;
  readonly settings: FlowInput;
}

/** The columns of every onboarded flow. Bronze keeps dropped records, so it must say which they are. */
export const SYSTEM_COLUMNS: FlowInput["columns"] = {
  preset: "databricks",
  bronze: [{ role: "dq_status" }, { role: "dq_messages" }],
};
const IS_NOT_DROPPED = "__dq_status < 2";
const NOTHING = "FALSE";

/** One flow for both of an entry's tables where that gives the same rows, else one for each. */
export function flowsOf(entry: Entry, context: FlowContext): PlannedFlow[] {
  const { tables } = context;
  const { bronze, silver } = entry;
  const planned = (name: string, layers: Layer[], settings: FlowInput): PlannedFlow => {
    const purpose = layers.map((layer) => `${layer.kind} table ${qualified(layer.name)}`).join(" and the ");
    return { name, entry, purpose, settings };
  };
  if (bronze !== undefined && silver !== undefined && fitsOneFlow(bronze, silver, tables)) {
    return [planned(tables.nameOf(silver), [bronze, silver], jointFlow(bronze, silver, context))];
  }
  return [bronze ?? [], silver ?? []]
    .flat()
    .map((layer) => planned(tables.flowOf(layer), [layer], ownFlow(layer, context)));
}

/** A flow reads its key, sequence and change type before `select`, has one quarantine, and orders bronze by its key. */
function fitsOneFlow(bronze: Layer, silver: Layer, tables: Tables): boolean {
  const [source, ...others] = silver.sources;
  if (source?.reads === undefined || others.length > 0 || tables.find(source.reads.name) !== bronze) {
    return false;
  }
  const { select, where, once } = source.settings;
  const { changes } = silver;
  const early = [...steeringColumns(changes), ...columnsOf(where, ...(changes?.where ?? []))];
  const reshapesTwice = select !== undefined && (changes?.columns !== undefined || changes?.ignoreNulls !== undefined);
  const table = { ...tableSettings(changes), ...(select && { select }) };
  return (
    bronze.changes === undefined &&
    tables.readerCount(bronze) === 1 &&
    tables.nameOf(bronze) === tables.nameOf(silver) &&
    bronze.sources.every(({ reads, settings }) => reads === undefined && settings.envelope === undefined) &&
    !computesAny(select, early) &&
    !(reshapesTwice || once) &&
    !(changes?.isFromSnapshots && where !== undefined) &&
    (silver.quarantine ?? silver.quarantineFilter ?? silver.rowFilter) === undefined &&
    !silver.rules.some(({ check }) => readsDroppedColumn(check, table, changes?.keys ?? [])) &&
    !silver.sinks.some(({ name }) => bronze.sinks.some((sink) => sink.name === name))
  );
}

function jointFlow(bronze: Layer, silver: Layer, context: FlowContext): FlowInput {
  const { select, where } = silver.sources[0]?.settings ?? {};
  const filters = [where ?? [], silver.changes?.where ?? []].flat();
  const filter = allOf(filters);
  // A delete or a truncate that fails the filter is an upsert, and is skipped like one.
  const filtered = (condition: string | undefined): string | undefined => condition && allOf([condition, ...filters]);
  const changes = silver.changes && {
    ...silver.changes,
    deleteWhen: filtered(silver.changes.deleteWhen),
    truncateWhen: filtered(silver.changes.truncateWhen),
  };
  const table = tableSettings(changes);
  Object.assign(table, select && { select }, {
    skip_when: filter && notTrue(filter),
    quality: unlessEmpty(silver.rules),
    topic: qualified(silver.name),
  });
  table.except = keptOf(table.except, select);
  return {
    source: oneOrMany(sourcesOf({ ...bronze, changes }, context).settings),
    ...historySettings(changes),
    quality: unlessEmpty(onWholeRows(bronze.rules, changes)),
    row_filter: filtersOf({ bronze: bronze.rowFilter, quarantine: bronze.quarantineFilter }),
    topics: { bronze: qualified(bronze.name), quarantine: bronze.quarantine && qualified(bronze.quarantine) },
    aliases: aliasesOf(bronze, context.tables.nameOf(bronze), "bronze", context.tables),
    silver: table,
    sinks: unlessEmpty([...bronze.sinks.map(onPlainBronze), ...silver.sinks]),
  };
}

function ownFlow(layer: Layer, context: FlowContext): FlowInput {
  const { tables } = context;
  const { kind, rowFilter, quarantineFilter } = layer;
  const { settings: sources, upstream } = sourcesOf(layer, context);
  const topic = qualified(layer.name);
  const quarantine = layer.quarantine && qualified(layer.quarantine);
  // The records that the flow takes in are a copy of the tables that it reads.
  const readsFilteredRows = upstream.some((other) => other.rowFilter !== undefined);
  if (kind === "bronze" && layer.changes === undefined) {
    return {
      source: oneOrMany(sources),
      quality: unlessEmpty(layer.rules),
      row_filter: filtersOf({ bronze: rowFilter, quarantine: quarantineFilter }),
      topics: { bronze: topic, quarantine },
      aliases: aliasesOf(layer, tables.flowOf(layer), "bronze", tables),
      silver: [],
      sinks: unlessEmpty(layer.sinks.map(onPlainBronze)),
    };
  }
  const changes = layer.changes ?? changesLike(layer, upstream[0]);
  const table = Object.assign(tableSettings(changes), { topic });
  const added = keepSteeringColumns(sources, changes);
  table.except = unlessEmpty([...new Set([...(table.except ?? []), ...added])]);
  if (changes?.isFromSnapshots && upstream[0]?.changes !== undefined) {
    moveWhereToTable(sources, table);
  }
  const isEarly = ({ check }: RuleInput): boolean =>
    kind === "bronze" || readsDroppedColumn(check, table, changes?.keys ?? []);
  table.quality = unlessEmpty(layer.rules.filter((rule) => !isEarly(rule)));
  const input = readsFilteredRows ? NOTHING : rowFilter;
  const early = layer.rules.filter(isEarly);
  return {
    source: oneOrMany(sources),
    ...historySettings(changes),
    quality: unlessEmpty(kind === "bronze" ? onWholeRows(early, changes) : early),
    row_filter: filtersOf({ bronze: input, silver: rowFilter, quarantine: quarantineFilter }),
    topics: quarantine === undefined ? undefined : { quarantine },
    aliases: aliasesOf(layer, tables.flowOf(layer), "silver", tables),
    silver: table,
    sinks: unlessEmpty(layer.sinks),
  };
}

/** A silver table with no changes of its own, over a table that has keys, follows that table's current rows. */
function changesLike(layer: Layer, upstream: Layer | undefined): Changes | undefined {
  if (upstream?.changes === undefined) {
    return undefined;
  }
  layer.block.note("mapped", "silver_table", "silver.strategy: upsert, which follows bronze's current rows");
  const { block, keys } = upstream.changes;
  return { block, keys, isFromSnapshots: true, strategy: "upsert" };
}

/** Adds to each select list what the flow is steered by, and returns those columns, for the table to leave out. */
function keepSteeringColumns(sources: SourceInput[], changes: Changes | undefined): string[] {
  const added = sources.map((source) => {
    const missing = missingFrom(source.select, steeringColumns(changes));
    source.select = missing.length === 0 ? source.select : [...(source.select ?? []), ...missing.map(nameToDdl)];
    return missing;
  });
  const isInNone = (name: string): boolean => added.every((names) => names.includes(name));
  return added.flat().filter((name) => isInNone(name) && !changes?.keys.includes(name));
}

/** A row that stops matching is missing from the next snapshot, so its version must end. */
function moveWhereToTable(
  [source]: SourceInput[],
  table: { where?: string | undefined; except?: string[] | undefined },
): void {
  if (source?.where === undefined) {
    return;
  }
  const missing = missingFrom(source.select, columnsOf(source.where));
  source.select = source.select && [...source.select, ...missing.map(nameToDdl)];
  table.except = unlessEmpty([...(table.except ?? []), ...missing]);
  table.where = source.where;
  source.where = undefined;
}

/** Commands address a table as `TABLE.bronze` or `TABLE.silver`, whichever flow and layer hold it. */
function aliasesOf(layer: Layer, flow: string, holder: "bronze" | "silver", tables: Tables): FlowInput["aliases"] {
  const name = tables.nameOf(layer);
  const aliases: [string, string][] = [];
  if (layer.kind === "bronze" && flow !== name) {
    aliases.push([`${name}.bronze`, holder], [`${name}.quarantine`, "quarantine"]);
  }
  if (layer.kind === "silver") {
    aliases.push([`${name}.silver_input`, "bronze"], [`${name}.silver_quarantine`, "quarantine"]);
  }
  const quarantine = layer.quarantine && asFlowName(layer.quarantine.table);
  if (quarantine !== undefined && quarantine !== name) {
    aliases.push([`${quarantine}.quarantine`, "quarantine"]);
  }
  return aliases.length === 0 ? undefined : Object.fromEntries(aliases);
}

/** To a bronze table's expectations, a delete is a row like any other. */
function onWholeRows(rules: RuleInput[], changes: Changes | undefined): RuleInput[] {
  return changes?.deleteWhen === undefined ? rules : rules.map((rule) => Object.assign(rule, { on_deletes: true }));
}

function onPlainBronze(sink: SinkInput): SinkInput {
  return Object.assign(sink, { table: "bronze", where: allOf([IS_NOT_DROPPED, sink.where ?? []].flat()) });
}

/** A transformation may have left out a column already. */
function keptOf(columns: string[] | undefined, select: string[] | undefined): string[] | undefined {
  const missing = missingFrom(select, columns ?? []);
  return missing.length === 0 ? columns : unlessEmpty((columns ?? []).filter((name) => !missing.includes(name)));
}

function filtersOf(filters: NonNullable<FlowInput["row_filter"]>): FlowInput["row_filter"] {
  return Object.values(filters).some((filter) => filter !== undefined) ? filters : undefined;
}

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length === 0 ? undefined : items;
}

/** The companion file can add to a map, but only replace a list. */
function oneOrMany(sources: SourceInput[]): SourceInput | SourceInput[] {
  return sources.length === 1 ? (sources[0] as SourceInput) : sources;
}
