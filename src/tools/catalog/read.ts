import type { Log } from "../../log/log.js";
import type { LogLine, Version } from "./ledger.js";
import { type Location, Store } from "./store.js";

/** Plain data that holds no secret. */
export interface CatalogContents {
  readonly versions: readonly Version[];
  /** The oldest first. */
  readonly log: readonly LogLine[];
}

/** The catalog of a topology's environment. Empty where nothing was ever proposed. */
export async function readCatalog(log: Log, topology: Location): Promise<CatalogContents> {
  const { ledger } = await Store.open(log, topology);
  return { versions: ledger.versions, log: ledger.log };
}
