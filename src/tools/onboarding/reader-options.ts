import type { Block } from "./block.js";
import type { SourceInput } from "./model.js";

/** Reads one option. Its result is undefined for a value that Cupel cannot honour. */
type OptionReader = (block: Block, key: string) => SourceInput | undefined;

export const FILE_FORMATS = ["csv", "json", "parquet", "avro"] as const;

const onlyIf =
  (...allowed: string[]): OptionReader =>
  (block, key) =>
    allowed.includes(block.text(key)?.toLowerCase() ?? "") ? {} : undefined;
const inferTypes: OptionReader = (block, key) => ({ infer_types: block.flag(key) || undefined });
const delimiter: OptionReader = (block, key) => ({ delimiter: block.text(key)?.replace("\\t", "\t") });
const encoding: OptionReader = (block, key) => ({ encoding: block.text(key) });
const trim: OptionReader = (block, key) => (block.flag(key) ? { trim: true } : {});
const isoOnly: OptionReader = (block, key) => (/^yyyy-MM-dd/.test(block.text(key) ?? "") ? {} : undefined);
const dateOrder: OptionReader = (block, key) => {
  const order = /^(?:(dd?\WMM?)|MM?\Wdd?)\Wyyyy/.exec(block.text(key) ?? "");
  return order === null ? isoOnly(block, key) : { date_order: order[1] === undefined ? "mdy" : "dmy" };
};

/** By name in lower case, less `cloudFiles.`. */
const READERS: ReadonlyMap<string, OptionReader> = new Map<string, OptionReader>([
  ["format", (block, key) => ({ format: block.choice(key, FILE_FORMATS) })],
  ["header", (block, key) => (block.flag(key) === false ? { header_row: 0 } : {})],
  ["infercolumntypes", inferTypes],
  ["inferschema", inferTypes],
  ["rescueddatacolumn", (block, key) => ({ rescued_column: block.text(key) })],
  ["schemahints", (block, key) => ({ schema: block.text(key) })],
  ["sep", delimiter],
  ["delimiter", delimiter],
  ["encoding", encoding],
  ["charset", encoding],
  ["nullvalue", (block, key) => ({ null_values: block.texts(key) })],
  ["ignoreleadingwhitespace", trim],
  ["ignoretrailingwhitespace", trim],
  ["dateformat", dateOrder],
  ["timestampformat", dateOrder],
  ["pathglobfilter", (block, key) => ({ files: block.text(key) })],
  ["quote", onlyIf('"')],
  ["escape", onlyIf('"')],
  ["mode", onlyIf("permissive")],
  ["includeexistingfiles", onlyIf("true")],
  ["allowoverwrites", onlyIf("false")],
  ["includeheaders", onlyIf("false")],
  ["schemaevolutionmode", onlyIf("addnewcolumns")],
  ["startingoffsets", startingOffsets],
  ["readchangefeed", (block, key) => (block.flag(key) ? { envelope: "delta-cdf" } : {})],
  ["skipchangecommits", (block, key) => ({ skip_change_commits: block.flag(key) || undefined })],
  ["startingversion", startingVersion],
]);

/** Options that only tune Spark, or ask for what Cupel does anyway. */
const TUNING =
  /^(?:max\w+PerTrigger|min\w+PerTrigger|maxTriggerDelay|minPartitions|failOnDataLoss|multiLine|mergeSchema|recursiveFileLookup|schemaLocation|checkpointLocation|useNotifications|useIncrementalListing|backfillInterval|validateOptions|maxFileAge|groupIdPrefix|kafkaConsumer\..*|fetchOffset\..*|kafka\.(?:group\.id|client\.id|acks|retries|compression\.type|[\w.]*(?:\.ms|\.bytes|\.size|\.records)))$/i;

const NO_EQUIVALENT =
  "Cupel has no equivalent of this value, and it may change the data. Remove the key, and set what you need on the flow in the companion file.";

/** Reads the options that are still unread. `files` is then only a pattern for the files' names. */
export function readerOptions(block: Block): SourceInput {
  const settings: SourceInput = {};
  for (const key of block.unread()) {
    const name = key.replace(/^cloudFiles\./i, "");
    if (TUNING.test(name)) {
      block.keep(key);
      continue;
    }
    block.node(key);
    const read = READERS.get(name.toLowerCase())?.(block, key);
    if (read === undefined) {
      block.note("decision", key, NO_EQUIVALENT);
    } else {
      const names = Object.entries(read).flatMap(([setting, value]) =>
        value === undefined ? [] : `source.${setting}`,
      );
      block.note("mapped", key, names.join(", ") || "the default");
      Object.assign(settings, read);
    }
  }
  return settings;
}

/** For the options of a sink, of which none changes how data is read. */
export function keepTuning(block: Block): void {
  for (const key of block.unread()) {
    if (TUNING.test(key)) {
      block.keep(key);
    } else {
      block.note("decision", key, NO_EQUIVALENT);
    }
  }
}

function startingOffsets(block: Block, key: string): SourceInput | undefined {
  const start = block.text(key)?.toLowerCase();
  return start === "earliest" || start === "latest" ? { start } : undefined;
}

function startingVersion(block: Block, key: string): SourceInput | undefined {
  const text = block.text(key) ?? "";
  if (Number(text) > 0) {
    block.note(
      "warning",
      key,
      "Cupel begins with all the rows that the table had at this version, not only its changes.",
    );
  }
  return /^\d+$/.test(text) ? { start_version: Number(text) } : undefined;
}
