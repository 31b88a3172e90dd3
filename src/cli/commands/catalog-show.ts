import { showVersions } from "../../tools/catalog/show.js";
import type { PrintFormat } from "../../tools/printers/print.js";
import { namesOf, withCatalog } from "../catalog-session.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

export default function catalogShow(invocation: Invocation<{ format: PrintFormat }>): Promise<void> {
  const names = namesOf(invocation);
  return withCatalog(invocation, (catalog) => writeOutput(showVersions(catalog, names, invocation.options.format)));
}
