import { BadInputError } from "../errors.js";
import { BoundedCache } from "../values/bounded-cache.js";
import { sortableInteger } from "../values/sortable.js";
import type { Change } from "./change.js";
import type { FlowKey } from "./flow-key.js";
import type { Decoder, FileItem, FileSource } from "./source.js";

/** The last part of a position, which orders the rows of one update. */
const ROLE_LENGTH = sortableInteger(1).length;

const ON_A_TOPIC =
  "An update seems to have changed a row's key. On a topic its old and new rows cannot be paired, so the old key " +
  "stays alive. Send a delete for it, or read this feed from files.";
const CUT_OFF =
  "A file has the row before an update, but not the row after it. If the update changed the key, the old key stays " +
  "alive. Export whole commits.";

/**
 * Some feeds send the row before an update on its own, and their envelopes make a delete of it. It counts only if the
 * update changed the key, which shows in that no row after the update has the same key.
 */
export class BeforeRows {
  constructor(
    private readonly code: string,
    private readonly key: FlowKey | undefined,
    private readonly warnOnce: (message: string) => void,
  ) {}

  /** Messages come one at a time, so these rows are all dropped. */
  dropFrom(decoder: Decoder): Decoder {
    const waitingKeys = new BoundedCache<Set<string>>();
    const watch = (change: Change): void => {
      const key = this.keyOf(change);
      if (key !== undefined) {
        const waiting = waitingKeys.get(updateOf(change), () => new Set());
        if (change.code === this.code) {
          waiting.add(key);
        } else if (!waiting.delete(key) && waiting.size > 0) {
          this.warnOnce(ON_A_TOPIC);
        }
      }
    };
    return {
      prepare: (inputs) => decoder.prepare(inputs),
      retype: (change) => decoder.retype(change),
      decode: (input) => {
        const changes = decoder.decode(input);
        changes.forEach(watch);
        return changes.filter(({ code }) => code !== this.code);
      },
    };
  }

  /** The rows of a pair may lie anywhere in their file, so a file that has any is read twice. */
  pairIn(files: FileSource): FileSource {
    const read: FileSource["read"] = (...what) => this.paired(() => files.read(...what));
    return Object.create(files, { read: { value: read } });
  }

  private async *paired(read: () => AsyncIterable<readonly FileItem[]>): AsyncIterable<readonly FileItem[]> {
    let vacated: ReadonlySet<string> | undefined;
    const isBefore = ({ code }: Change): boolean => code === this.code;
    const counts = (change: Change): boolean =>
      !isBefore(change) || vacated?.has(updateOf(change) + this.keyOf(change)) === true;
    for await (const items of read()) {
      if (vacated === undefined && items.flatMap(changesIn).some(isBefore)) {
        vacated = await this.vacatedKeys(read());
      }
      yield items.map((item) => (changesIn(item).every(counts) ? item : { ...item, outcome: [] }));
    }
  }

  /** Each as its update and its key, joined. */
  private async vacatedKeys(chunks: AsyncIterable<readonly FileItem[]>): Promise<Set<string>> {
    // By update and key, the rows before less the rows after. Pairs cancel, so little is held.
    const balances = new Map<string, Map<string, number>>();
    for await (const items of chunks) {
      for (const change of items.flatMap(changesIn)) {
        const key = this.keyOf(change);
        if (key !== undefined) {
          addToBalance(balances, updateOf(change), key, change.code === this.code ? 1 : -1);
        }
      }
    }
    const vacated = new Set<string>();
    for (const [update, byKey] of balances) {
      if ([...byKey.values()].every((balance) => balance > 0)) {
        this.warnOnce(CUT_OFF);
        continue;
      }
      for (const [key, balance] of byKey) {
        if (balance > 0) {
          vacated.add(update + key);
        }
      }
    }
    return vacated;
  }

  /** Undefined unless it is a row before or after an update. */
  private keyOf({ code, operation, inserts, row, schema }: Change): string | undefined {
    const isOfUpdate = code === this.code || (operation === "upsert" && !inserts);
    return isOfUpdate ? this.key?.of(row, schema) : undefined;
  }
}

function addToBalance(balances: Map<string, Map<string, number>>, update: string, key: string, amount: number): void {
  const byKey = balances.get(update) ?? new Map<string, number>();
  const balance = (byKey.get(key) ?? 0) + amount;
  balances.set(update, byKey.set(key, balance));
  if (balance === 0) {
    byKey.delete(key);
  }
  if (byKey.size === 0) {
    balances.delete(update);
  }
}

function changesIn({ outcome }: FileItem): readonly Change[] {
  return outcome instanceof BadInputError ? [] : outcome;
}

function updateOf({ position = "" }: Change): string {
  return position.slice(0, -ROLE_LENGTH);
}
