import { SelectList } from "../../flow/rules/select-list.js";
import { parseExpression, parseSelectItem } from "../../sql/expression.js";
import { matchName } from "../../sql/values/member.js";
import { nameToDdl } from "../../values/ddl.js";
import type { Changes, FlowInput, SilverInput } from "./model.js";
import { columnsOf } from "./sql-text.js";

/** What a flow needs in order to apply changes. */
export function historySettings(changes: Changes | undefined): Partial<FlowInput> {
  if (changes === undefined) {
    return {};
  }
  const { block, keys, sequenceBy, deleteWhen, truncateWhen } = changes;
  const changeType = { delete_when: deleteWhen, truncate_when: truncateWhen };
  return {
    key: keys,
    sequence_by: sequenceBy,
    change_type: (deleteWhen ?? truncateWhen) ? block.scope.places.mark(changeType, block.positionOf()) : undefined,
    on_tie: sequenceBy && "last",
    // A sequence column that is left in the output is tracked.
    hash: sequenceBy && { columns: ["*"] },
  };
}

export function tableSettings(changes: Changes | undefined): SilverInput {
  if (changes === undefined) {
    return { strategy: "append", deletes: "ignore" };
  }
  const { block, strategy, columns, exceptColumns, track, trackExcept, ignoreNulls } = changes;
  const settings: SilverInput = {
    strategy,
    deletes: "remove",
    select: columns && block.scope.places.mark(columns.map(nameToDdl), block.positionOf("column_list")),
    except: exceptColumns,
    track: strategy === "historize" ? track : undefined,
    track_except: strategy === "historize" ? trackExcept : undefined,
    ignore_null_updates: ignoreNulls,
  };
  return block.scope.places.mark(settings, block.positionOf());
}

/** The columns that say which key a record has, where it belongs and what it does. */
export function steeringColumns(changes: Changes | undefined): string[] {
  return changes === undefined
    ? []
    : [...changes.keys, ...(changes.sequenceBy ?? []), ...columnsOf(changes.deleteWhen, changes.truncateWhen)];
}

/** Those of the columns that a select list does not give. */
export function missingFrom(select: string[] | undefined, columns: readonly string[]): string[] {
  const names = new SelectList({ select }).outputs(columns, []).map(({ name }) => name);
  return [...new Set(columns)].filter((name) => matchName(names, name) === undefined);
}

/** True if the select list makes one of the columns, rather than passing it on. */
export function computesAny(select: string[] | undefined, columns: readonly string[]): boolean {
  const made = (select ?? [])
    .map(parseSelectItem)
    .flatMap((item) => (item.kind === "expression" && item.source !== item.name ? [item.name] : []));
  return columns.some((name) => matchName(made, name) !== undefined);
}

/** True if the table leaves out a column that the rule reads. */
export function readsDroppedColumn(
  check: string,
  { select, except = [] }: SilverInput,
  keys: readonly string[],
): boolean {
  const columns = parseExpression(check).columns.filter((name) => matchName(keys, name) === undefined);
  return missingFrom(select, columns).length > 0 || columns.some((name) => matchName(except, name) !== undefined);
}
