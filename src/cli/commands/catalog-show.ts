import { UsageError } from "../../errors.js";
import type { Catalog } from "../../tools/catalog/catalog.js";
import type { Version } from "../../tools/catalog/ledger.js";
import { yamlText } from "../../tools/catalog/print.js";
import { labelOf, matching } from "../../tools/catalog/select.js";
import { type PrintFormat, printRows } from "../../tools/printers/print.js";
import { terminalText } from "../../tools/printers/terminal-text.js";
import { namesOf, withCatalog } from "../catalog-session.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

const COLUMNS = ["kind", "name", "version", "status", "author", "created_at", "updated_at", "reason"] as const;

export default function catalogShow(invocation: Invocation<{ format: PrintFormat }>): Promise<void> {
  const { format } = invocation.options;
  const names = namesOf(invocation);
  return withCatalog(invocation, async (catalog) => {
    const versions = matching((await catalog.read()).versions, names);
    const [first] = versions;
    if (first === undefined || !names[0]?.includes("@")) {
      const rows = versions.map(summaryOf).map((summary) => COLUMNS.map((name) => JSON.stringify(summary[name])));
      return writeOutput(printRows({ columns: COLUMNS, chunks: [rows] }, format));
    }
    if (format === "csv") {
      throw new UsageError("One version's settings are no table. Leave --format out, or use jsonl.");
    }
    const details = await detailsOf(catalog, first);
    return writeOutput(format === "jsonl" ? `${terminalText(JSON.stringify(details))}\n` : yamlText(details));
  });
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
