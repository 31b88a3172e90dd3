import type { Declaration } from "../formats/typing/row-typer.js";
import { column, type Row, setColumn } from "../values/value.js";
import type { EnvelopeEvent } from "./envelopes/envelope.js";

/** What Debezium's topic router adds to the keys, and not to the rows, of the tables that it merges. */
export const SHARD_COLUMN = "__dbz__physicalTableIdentifier";

const SHARED_HISTORY =
  `The messages come from several tables, and \`key\` leaves out ${SHARD_COLUMN}, so rows with equal keys in two ` +
  "tables share one history. Add it to `key`, or set the router's `key.enforce.uniqueness=false` if no key repeats.";

/** Gives rows the text that a transformation has added to their messages' keys. */
export class KeyOnlyColumns {
  constructor(
    private readonly keyInputs: readonly string[] | undefined,
    private readonly declaration: Declaration,
  ) {}

  /** Returns the names of the columns that it added, if any. */
  addTo(
    event: EnvelopeEvent | undefined,
    inMessageKey: readonly string[] | undefined,
    readKey: () => Row | undefined,
  ): string[] | undefined {
    if (event === undefined || inMessageKey === undefined) {
      return undefined;
    }
    const lacking = inMessageKey.filter((name) => !Object.hasOwn(event.row, name) && this.isWanted(name));
    // A row that has none of its key is more likely of another shape than the source's settings say.
    const key = lacking.length === 0 || lacking.length === inMessageKey.length ? undefined : readKey();
    if (key === undefined) {
      return undefined;
    }
    const names = lacking.filter((name) => typeof column(key, name) === "string");
    for (const name of names) {
      setColumn(event.row, name, column(key, name));
      if (event.before !== undefined) {
        setColumn(event.before, name, column(key, name));
      }
    }
    return names;
  }

  private isWanted(name: string): boolean {
    // Without such a column the row would have no key, so no flow has stored it under another hash.
    if (this.keyInputs === undefined || this.keyInputs.includes(name)) {
      return true;
    }
    if (name !== SHARD_COLUMN) {
      return false;
    }
    this.declaration.warnOnce(SHARED_HISTORY);
    return this.declaration.decoding >= 2;
  }
}
