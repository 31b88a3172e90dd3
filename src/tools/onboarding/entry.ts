import { nearMiss, suggestion } from "../../flow/topology/problems.js";
import { Block } from "./block.js";
import { readChanges } from "./changes.js";
import type { Companion } from "./companion.js";
import { readExpectations } from "./expectations.js";
import type { Entry, Layer, LayerName, RuleInput, Source, SourceInput, TableName } from "./model.js";
import type { NamedFiles } from "./named-files.js";
import { readRowFilter } from "./row-filters.js";
import { readSinks } from "./sinks.js";
import { oneSourcePerTopic, readSource } from "./sources.js";
import { allOf, columnsOf, conditionsIn, selectIn } from "./sql-text.js";

export interface EntryContext {
  readonly files: NamedFiles;
  readonly companion: Companion;
}

const TABLE_METADATA: readonly string[] = [
  "table_path",
  "table_comment",
  "table_properties",
  "cluster_by_auto",
  "quarantine_table_path",
  "quarantine_table_comment",
  "quarantine_table_properties",
  "quarantine_table_partitions",
  "quarantine_table_cluster_by",
  "quarantine_table_cluster_by_auto",
];
const RESCUED_COLUMN = "_rescued_data";
const FLOW_METADATA: readonly string[] = ["comment", "spark_conf", "create_streaming_table"];

export async function readEntry(block: Block, context: EntryContext): Promise<Entry> {
  block.require("data_flow_id");
  block.mapped("data_flow_group", "group");
  block.mapped("source_system", "source.name");
  const makesBronze = block.has("source_details") || block.has("bronze_cdc_apply_changes_flows");
  const makesSilver = block.has("silver_database");
  if (!makesBronze && !makesSilver) {
    block.note("fault", "source_details", "The flow makes no table. Give it a source, or a silver database and table.");
  }
  const bronze = makesBronze ? await readLayer(block, "bronze", context) : undefined;
  const silver = makesSilver ? await readLayer(block, "silver", context) : undefined;
  if (!makesBronze) {
    block.keep("source_format");
  }
  if (!makesSilver) {
    skipSilver(block);
  }
  if (bronze?.rowFilter !== undefined && silver !== undefined && silver.rowFilter === undefined) {
    block.note(
      "warning",
      "bronze_row_filter",
      "The silver table has no filter, so it shows the rows that this one hides.",
    );
  }
  block.finish();
  return { block, group: block.text("data_flow_group"), bronze, silver };
}

function skipSilver(block: Block): void {
  const isMisspeltDatabase = (key: string): boolean =>
    nearMiss(key, [`silver_database_${block.scope.env}`]) !== undefined;
  const keys = block.unread().filter((key) => key.startsWith("silver_") && !isMisspeltDatabase(key));
  for (const key of keys) {
    block.node(key);
  }
  if (keys[0] !== undefined) {
    const database = ["silver_database", block.scope.env ?? []].flat().join("_");
    block.note("warning", keys[0], `There is no ${database}, so there is no silver table, and its keys are ignored.`);
  }
}

async function readLayer(block: Block, kind: LayerName, context: EntryContext): Promise<Layer> {
  const { files, companion } = context;
  const name = tableNameOf(block, kind);
  for (const key of ["catalog", "database", "table"]) {
    block.mapped(`${kind}_${key}`, "the topic's name");
  }
  for (const key of TABLE_METADATA) {
    block.keep(`${kind}_${key}`);
  }
  const { changes, mergesFlows = false } = readChanges(block, kind) ?? {};
  const sources: Source[] = [];
  if (kind === "bronze" && block.has("source_details")) {
    sources.push(await readSource(block, "bronze_reader_options", block.text("source_system"), files));
  } else if (kind === "silver" && !mergesFlows) {
    sources.push(await bronzeAsSource(block, name.table, files));
  }
  if (changes !== undefined && mergesFlows) {
    changes.block.require("flows");
    sources.push(...(await furtherSources(changes.block, "flows", files)));
  }
  const isOnce = changes?.block.flag("once");
  changes?.block.mapped("once", "source.once");
  changes?.block.finish();
  for (const { settings } of isOnce ? sources : []) {
    settings.once = true;
  }
  sources.push(...(await furtherSources(block, `${kind}_append_flows`, files)));
  const rules = await readExpectations(block, kind, files);
  rescueWhereExpected(sources, rules);
  return {
    kind,
    block,
    name,
    quarantine: quarantineOf(block, kind, name),
    sources: sources.flatMap(oneSourcePerTopic),
    rules,
    changes,
    sinks: readSinks(block, kind, companion),
    rowFilter: readRowFilter(block, `${kind}_row_filter`, companion),
    quarantineFilter: readRowFilter(block, `${kind}_quarantine_row_filter`, companion),
  };
}

/** Auto Loader adds this column unasked. Cupel adds it where an expectation relies on it. */
function rescueWhereExpected(sources: readonly Source[], rules: readonly RuleInput[]): void {
  const isExpected = columnsOf(...rules.map(({ check }) => check)).includes(RESCUED_COLUMN);
  for (const { settings } of isExpected ? sources : []) {
    if (settings.files !== undefined && !settings.schema?.includes(RESCUED_COLUMN)) {
      settings.rescued_column ??= RESCUED_COLUMN;
    }
  }
}

function tableNameOf(block: Block, kind: LayerName): TableName {
  block.require(`${kind}_database_<env>`, `${kind}_table`);
  const table = block.text(`${kind}_table`) ?? "";
  return { catalog: block.text(`${kind}_catalog`), database: block.text(`${kind}_database`), table };
}

function quarantineOf(block: Block, kind: LayerName, main: TableName): TableName | undefined {
  const keys = [`${kind}_catalog_quarantine`, `${kind}_database_quarantine`, `${kind}_quarantine_table`];
  const [catalog, database, table] = keys.map((key) => block.text(key));
  if (database === undefined && table === undefined) {
    return undefined;
  }
  for (const key of keys) {
    block.mapped(key, "topics.quarantine");
  }
  return {
    catalog: catalog ?? main.catalog,
    database: database ?? main.database,
    table: table ?? `${main.table}_quarantine`,
  };
}

async function bronzeAsSource(block: Block, silverTable: string, files: NamedFiles): Promise<Source> {
  const settings = await readTransformation(block, silverTable, files);
  return { settings, isSnapshot: false, reads: { name: tableNameOf(block, "bronze"), block, key: "bronze_table" } };
}

async function readTransformation(flow: Block, table: string, files: NamedFiles): Promise<SourceInput> {
  const key = "silver_transformation_json";
  const tree = await files.tree(flow, key);
  if (tree === undefined) {
    return {};
  }
  const items = tree.kind === "list" ? tree.items.map((item) => new Block(item, flow.scope)) : [];
  const targets = items.map((item) => item.text("target_table") ?? "");
  const [block, second] = items.filter((_, index) => targets[index]?.toLowerCase() === table.toLowerCase());
  if (block === undefined) {
    flow.note("fault", key, `The file lists no target_table "${table}". ${suggestion(table, targets)}`);
    return {};
  }
  second?.note("fault", "target_table", `"${table}" is listed twice. Remove one.`);
  flow.mapped(key, "select and where");
  const settings = selection(block);
  block.keep("target_partition_cols");
  block.finish();
  return flow.scope.places.mark(settings, block.positionOf());
}

function selection(block: Block): SourceInput {
  const select = selectIn(block, "select_exp");
  const isEverything = select?.length === 1 && select[0]?.trim() === "*";
  return { select: isEverything ? undefined : select, where: allOf(conditionsIn(block, "where_clause")) };
}

async function furtherSources(parent: Block, key: string, files: NamedFiles): Promise<Source[]> {
  const sources: Source[] = [];
  for (const block of parent.blocks(key)) {
    block.require("name");
    const source = await readSource(block, "reader_options", block.text("name"), files);
    const { select, where } = selection(block);
    Object.assign(source.settings, {
      select: combined(source.settings.select, select),
      where,
      once: block.flag("once") || undefined,
    });
    for (const each of FLOW_METADATA) {
      block.keep(each);
    }
    block.mapped("select_exp", "source.select");
    block.mapped("where_clause", "source.where");
    block.mapped("once", "source.once");
    block.finish();
    sources.push(source);
  }
  return sources;
}

/** A flow's own `select_exp` may name the columns that `source_metadata` adds, or take them with `*`. */
function combined(added: string[] | undefined, select: string[] | undefined): string[] | undefined {
  if (added === undefined || select === undefined) {
    return added ?? select;
  }
  return select.flatMap((item) =>
    item === "*" ? added : (added.find((each) => each.endsWith(` AS ${item}`)) ?? item),
  );
}
