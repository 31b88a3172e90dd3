import type { Block } from "./block.js";
import type { Changes, LayerName } from "./model.js";
import { allOf, conditionsIn } from "./sql-text.js";

const KINDS = ["cdc_apply_changes", "cdc_apply_changes_flows", "apply_changes_from_snapshot"] as const;

const TARGETS: Readonly<Record<string, string>> = {
  keys: "key",
  scd_type: "silver.strategy",
  track_history_column_list: "silver.track",
  track_history_except_column_list: "silver.track_except",
};
const FEED_TARGETS: Readonly<Record<string, string>> = {
  sequence_by: "sequence_by",
  where: "skips the records that fail it",
  apply_as_deletes: "change_type.delete_when",
  apply_as_truncates: "change_type.truncate_when",
  column_list: "silver.select",
  except_column_list: "silver.except",
  ignore_null_updates: "silver.ignore_null_updates",
  ignore_null_updates_column_list: "silver.ignore_null_updates",
  ignore_null_updates_except_column_list: "silver.ignore_null_updates.except",
};
const EXCLUSIVE: readonly (readonly [string, string])[] = [
  ["column_list", "except_column_list"],
  ["track_history_column_list", "track_history_except_column_list"],
  ["ignore_null_updates_column_list", "ignore_null_updates_except_column_list"],
];

/** The caller reads `flows`, where there are any, and finishes the block. */
export function readChanges(flow: Block, layer: LayerName): { changes: Changes; mergesFlows: boolean } | undefined {
  const [kind, other] = KINDS.filter((each) => flow.has(`${layer}_${each}`));
  if (kind === undefined) {
    return undefined;
  }
  if (other !== undefined) {
    flow.note("fault", `${layer}_${other}`, `A table takes its changes in one way. Remove this, or ${layer}_${kind}.`);
  }
  const block = flow.block(`${layer}_${kind}`);
  const isFromSnapshots = kind === "apply_changes_from_snapshot";
  block.require("keys", "scd_type", ...(isFromSnapshots ? [] : ["sequence_by"]));
  for (const [key, target] of Object.entries({ ...TARGETS, ...(!isFromSnapshots && FEED_TARGETS) })) {
    block.mapped(key, target);
  }
  for (const [first, second] of EXCLUSIVE.filter((pair) =>
    pair.every((key) => block.keys.includes(key) && block.has(key)),
  )) {
    block.note("fault", second, `Give this or ${first}, not both.`);
  }
  block.keep("flow_name");
  const changes: Changes = {
    block,
    isFromSnapshots,
    keys: block.names("keys") ?? [],
    strategy: block.choice("scd_type", ["1", "2"]) === "1" ? "upsert" : "historize",
    track: block.names("track_history_column_list"),
    trackExcept: block.names("track_history_except_column_list"),
    ...(!isFromSnapshots && feedOf(block)),
  };
  return { changes, mergesFlows: kind === "cdc_apply_changes_flows" };
}

function feedOf(block: Block): Partial<Changes> {
  const counted = block.names("ignore_null_updates_except_column_list");
  const ignoresAll = block.flag("ignore_null_updates") || undefined;
  return {
    sequenceBy: sequenceOf(block),
    where: conditionsIn(block, "where"),
    deleteWhen: allOf(conditionsIn(block, "apply_as_deletes")),
    truncateWhen: allOf(conditionsIn(block, "apply_as_truncates")),
    columns: block.names("column_list"),
    exceptColumns: block.names("except_column_list"),
    ignoreNulls: block.names("ignore_null_updates_column_list") ?? (counted && { except: counted }) ?? ignoresAll,
  };
}

/** `struct(a, b)` is another way to write the tuple. */
function sequenceOf(block: Block): string[] | undefined {
  const names = block.names("sequence_by");
  if (names !== undefined && /^struct\s*\(/i.test(names[0] ?? "")) {
    const bare = names.map((name) => name.replace(/^struct\s*\(\s*|\s*\)$/gi, ""));
    return block.scope.places.mark(bare, block.positionOf("sequence_by"));
  }
  return names;
}
