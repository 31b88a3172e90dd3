import { UsageError } from "../../errors.js";
import { type PrintFormat, printRows } from "../printers/print.js";
import { terminalText } from "../printers/terminal-text.js";
import type { Catalog } from "./catalog.js";
import type { Version } from "./ledger.js";
import { yamlText } from "./print.js";
import { labelOf, matching } from "./select.js";

const COLUMNS = ["kind", "name", "version", "status", "author", "created_at", "updated_at", "reason"] as const;

/** A list of the versions with these names, or the settings of the one that a name with "@" picks. */
export async function* showVersions(
  catalog: Catalog,
  names: readonly string[],
  format: PrintFormat,
): AsyncGenerator<string> {
  const versions = matching((await catalog.read()).versions, names);
  const [first] = versions;
  if (first === undefined || !names[0]?.includes("@")) {
    const rows = versions.map(summaryOf).map((summary) => COLUMNS.map((name) => JSON.stringify(summary[name])));
    yield* printRows({ columns: COLUMNS, chunks: [rows] }, format);
    return;
  }
  if (format === "csv") {
    throw new UsageError("One version's settings are no table. Leave --format out, or use jsonl.");
  }
  const details = await detailsOf(catalog, first);
  yield format === "jsonl" ? `${terminalText(JSON.stringify(details))}\n` : yamlText(details);
}

function summaryOf(one: Version): Record<(typeof COLUMNS)[number], string | number> {
  const { kind, name, version, status, author, createdAt, updatedAt, reason } = one;
  return { kind, name, version, status, author, created_at: createdAt, updated_at: updatedAt, reason };
}

async function detailsOf(catalog: Catalog, version: Version): Promise<object> {
  return {
    ...summaryOf(version),
    based_on: version.basedOn,
    promoted_from: version.origin,
    ...(version.spec ?? { retires: true }),
    ...(await catalog.derivedSpecs(labelOf(version))),
  };
}
