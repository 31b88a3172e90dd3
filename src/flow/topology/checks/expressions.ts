import { orNull } from "../../../sql/error.js";
import { parseExpression, parseSelectItem } from "../../../sql/expression.js";
import { matchField } from "../../../sql/values/member.js";
import { type Field, UNKNOWN_SCHEMA } from "../../../values/schema.js";
import { tableColumns } from "../../columns/layout.js";
import { isKeyedByRow } from "../../records/row-key.js";
import { SelectList } from "../../rules/select-list.js";
import type { Flow, SilverTable } from "../plan.js";
import { attempt, type Report } from "../problems.js";
import type { SinkSettings } from "../sink-settings.js";
import { type KnownColumns, Scope } from "./scope.js";

/**
 * Parses every expression of a flow. If the schema is complete, also checks types, and each column that an expression
 * or a setting names. Paths are relative to the flow.
 */
export function checkExpressions(flow: Flow, schema: KnownColumns, report: Report): void {
  const source = new Scope(schema, report);
  source.names(["key"], isKeyedByRow(flow) ? [] : flow.key);
  source.names(["sequence_by"], flow.sequence_by);
  source.name(["modified_at"], flow.modified_at);
  source.name(["created_at"], flow.created_at);
  source.names(["hash", "columns"], flow.hash.columns);
  source.name(["change_type", "field"], flow.change_type?.field);
  source.sql(["change_type", "delete_when"], flow.change_type?.delete_when);
  source.sql(["change_type", "truncate_when"], flow.change_type?.truncate_when);
  for (const [index, rule] of flow.quality.entries()) {
    source.sql(["quality", index, "check"], rule.check);
  }
  for (const [index, { load_end, select, where }] of flow.sources.entries()) {
    checkSelection({ select, where }, UNKNOWN_SCHEMA, (path, message) => report(["source", index, ...path], message));
    // A marker is no row, so it has columns of its own.
    new Scope(UNKNOWN_SCHEMA, report).sql(["source", index, "load_end", "when"], load_end?.when);
  }
  for (const [layer, predicate] of Object.entries(flow.row_filter ?? {})) {
    // A filter sees a table's system columns too.
    new Scope(UNKNOWN_SCHEMA, report).sql(["row_filter", layer], predicate);
  }
  for (const [index, table] of flow.silver.entries()) {
    new Scope(UNKNOWN_SCHEMA, report).sql(["silver", index, "row_filter"], table.row_filter);
    checkTable(table, flow.key ?? [], schema, (path, ...rest) => report(["silver", index, ...path], ...rest));
  }
  for (const [index, sink] of flow.sinks.entries()) {
    checkSelection(sink, sinkInput(flow, sink, schema), (path, ...rest) => report(["sinks", index, ...path], ...rest));
  }
}

/** The columns of a sink's table. Those that a silver table computes count as untyped. */
function sinkInput(flow: Flow, { table }: SinkSettings, source: KnownColumns): KnownColumns {
  const silver = flow.silver.find(({ name }) => name === table);
  const list = silver && orNull(() => new SelectList(silver));
  if (table !== "bronze" && (!list || silver?.transform !== undefined)) {
    return UNKNOWN_SCHEMA;
  }
  const names = source.fields.map(({ name }) => name);
  const business = list?.outputs(names, flow.key ?? []).map(({ name, item }): Field => {
    return (item === undefined ? matchField(source.fields, name) : undefined) ?? { name, type: { kind: "any" } };
  });
  const system = tableColumns(flow.columns, silver === undefined ? "bronze" : "silver", silver?.strategy);
  return { ...source, fields: [...(business ?? source.fields), ...system] };
}

type TableRules = Partial<SilverTable> & Pick<SilverTable, "quality">;

/** A source's or a sink's own `select` and `where`. */
export function checkSelection(
  { select, where }: Pick<SilverTable, "select" | "where">,
  schema: KnownColumns,
  report: Report,
): void {
  checkTable({ select, where, quality: [] }, [], schema, report);
}

function checkTable(table: TableRules, key: readonly string[], sourceSchema: KnownColumns, report: Report): void {
  const source = new Scope(sourceSchema, report);
  const nulls = table.ignore_null_updates;
  source.sql(["skip_when"], table.skip_when);
  if (Array.isArray(nulls)) {
    source.names(["ignore_null_updates"], nulls);
  } else if (typeof nulls === "object") {
    source.names(["ignore_null_updates", "except"], nulls.except);
  }

  const schema: KnownColumns = table.transform === undefined ? sourceSchema : UNKNOWN_SCHEMA;
  const input = new Scope(schema, report);
  const items = (table.select ?? []).map((text, index) => {
    const item = attempt(["select", index], report, () => parseSelectItem(text));
    if (item?.kind === "expression") {
      input.expression(["select", index], item.expression);
    }
    for (const name of item?.kind === "all" ? item.except : []) {
      input.name(["select", index], name);
    }
    return item;
  });
  const list = items.includes(undefined) ? undefined : attempt(["select"], report, () => new SelectList(table));
  const inputNames = schema.fields.map(({ name }) => name);
  const scopeOf = (names: readonly string[]): Scope => {
    const fields = [...new Set(names)].map((name) => ({ name, type: { kind: "any" } as const }));
    return new Scope(list === undefined ? UNKNOWN_SCHEMA : { ...schema, fields }, report);
  };
  const withAliases = scopeOf([...inputNames, ...(list?.named.map(({ name }) => name) ?? [])]);
  withAliases.sql(["where"], table.where);
  const { where } = table;
  if (where !== undefined && list !== undefined) {
    attempt(["where"], report, () => parseExpression(where, list.computed).typeIn(schema));
  }
  withAliases.names(["except"], table.except);
  withAliases.names(["track"], table.track);
  withAliases.names(["track_except"], table.track_except);
  const output = scopeOf(list?.outputs(inputNames, key).map(({ name }) => name) ?? []);
  for (const [index, rule] of table.quality.entries()) {
    output.sql(["quality", index, "check"], rule.check);
  }
}
