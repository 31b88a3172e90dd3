import { userInfo } from "node:os";
import { Catalog, type CatalogRequest } from "../tools/catalog/catalog.js";
import type { Version } from "../tools/catalog/ledger.js";
import { labelOf } from "../tools/catalog/select.js";
import { terminalText } from "../tools/printers/terminal-text.js";
import { type Invocation, topologyOptionsOf } from "./invocation.js";
import { writeOutput } from "./output.js";

export interface Signature {
  readonly by?: string;
  readonly reason?: string;
}

/** Opens the catalog of the topology that the first argument names, under the common options. */
export async function withCatalog<Result>(
  { args: [file = ""], options, logger }: Invocation,
  action: (catalog: Catalog) => Promise<Result>,
): Promise<Result> {
  const catalog = await Catalog.open(file, { ...topologyOptionsOf(options), logger });
  return action(catalog).finally(() => catalog.close());
}

export function namesOf({ args }: Invocation): string[] {
  return args.slice(1).filter((arg) => arg !== undefined);
}

/** Does something to versions, and prints what they have become. */
export async function act(
  invocation: Invocation<Signature>,
  action: (catalog: Catalog, request: CatalogRequest) => Promise<Version[]>,
): Promise<void> {
  const { by = process.env.CUPEL_USER || loginName(), reason } = invocation.options;
  const versions = await withCatalog(invocation, (catalog) =>
    action(catalog, { by, reason, names: namesOf(invocation) }),
  );
  for (const version of versions) {
    const note = version.spec === null ? ` (it retires the ${version.kind})` : "";
    await writeOutput(`${terminalText(labelOf(version))} is ${version.status}${note}\n`);
  }
  if (versions.length === 0) {
    invocation.logger.info({}, "Nothing is staged: all of it is active or waiting for review already.");
  }
}

/** In a container the user may have no name. */
function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    return "";
  }
}
