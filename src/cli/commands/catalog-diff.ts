import type { DiffOptions } from "../../tools/catalog/diff.js";
import { diffJson, diffText } from "../../tools/catalog/print.js";
import { namesOf, withCatalog } from "../catalog-session.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

const ROWS_PER_TABLE = 10;

export default async function catalogDiff(
  invocation: Invocation<DiffOptions & { rows: boolean; format: "text" | "jsonl" }>,
): Promise<void> {
  const { records, period, rows, format } = invocation.options;
  const diffs = await withCatalog(invocation, (catalog) =>
    catalog.diff(namesOf(invocation), { records: rows ? records : 0, period }),
  );
  for (const diff of diffs) {
    await writeOutput(format === "text" ? diffText(diff, ROWS_PER_TABLE) : diffJson(diff));
  }
  if (diffs.length === 0) {
    invocation.logger.info({}, "No version is waiting for review.");
  }
}
