// The process that `apart.ts` starts. It takes one order, and answers with one report.

import { once } from "node:events";
import { CupelError, rethrowUnless } from "../../../errors.js";
import { withLog } from "../../../log/open.js";
import { silentLogger } from "../../../logger.js";
import { readDefinition } from "../../catalog/definition.js";
import { diffVersions, type VersionDiff } from "../../catalog/diff.js";
import { rowsJson } from "../../catalog/print.js";
import { versionOf } from "../../catalog/select.js";
import { Store } from "../../catalog/store.js";
import type { Order, Report } from "./apart.js";

async function compare({ origin, sequence, version, companions, period }: Order): Promise<Report> {
  const definition = await readDefinition(origin.file, origin.options);
  const { frame } = definition;
  const { ledger } = await withLog(frame, { access: "read", logger: silentLogger }, (log) => Store.open(log, frame));
  if (ledger.sequence !== sequence) {
    return { fault: "The catalog has changed meanwhile, so nothing was run." };
  }
  const others = companions.map((id) => versionOf(ledger, id));
  const diffs = await diffVersions(definition, ledger, [versionOf(ledger, version)], { period }, silentLogger, others);
  const { records, rows, notes } = diffs[0] as VersionDiff;
  return { records, notes, rows: rows && rowsJson(rows) };
}

function reportOfFault(error: unknown): Report {
  rethrowUnless(error, CupelError);
  return { fault: error.message };
}

const ordered = once(process, "message");
process.on("disconnect", () => process.exit());
const [order] = await ordered;
process.send?.(await compare(order).catch(reportOfFault));
