import { BadInputError } from "../errors.js";
import { BoundedCache } from "../values/bounded-cache.js";
import { sortableInteger } from "../values/sortable.js";
import type { Change } from "./change.js";
import type { FlowKey } from "./flow-key.js";
import type { Decoder, FileItem, FileSource } from "./source.js";

type Chunks = AsyncIterable<readonly FileItem[]>;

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
    return readThrough(files, (read) => this.paired(read));
  }

  /** Where the row is its own key, each row before is a delete, and each row after is an insert. */
  keepIn(files: FileSource): FileSource {
    return readThrough(files, (read) => this.kept(read));
  }

  /** A file without rows before keeps its updates as they are, so that they are refused. */
  private async *kept(read: () => Chunks): Chunks {
    let hasBefore: boolean | undefined;
    for await (const items of read()) {
      if (items.flatMap(changesIn).some(isRowAfter)) {
        hasBefore ??= await this.hasRowBefore(read());
      }
      yield hasBefore ? items.map(withInserts) : items;
    }
  }

  private async hasRowBefore(chunks: Chunks): Promise<boolean> {
    for await (const items of chunks) {
      if (items.flatMap(changesIn).some(({ code }) => code === this.code)) {
        return true;
      }
    }
    return false;
  }

  private async *paired(read: () => Chunks): Chunks {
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
  private async vacatedKeys(chunks: Chunks): Promise<Set<string>> {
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
  private keyOf(change: Change): string | undefined {
    const isOfUpdate = change.code === this.code || isRowAfter(change);
    return isOfUpdate ? this.key?.of(change.row, change.schema) : undefined;
  }
}

function readThrough(files: FileSource, transform: (read: () => Chunks) => Chunks): FileSource {
  const read: FileSource["read"] = (...what) => transform(() => files.read(...what));
  return Object.create(files, { read: { value: read } });
}

function isRowAfter({ operation, inserts }: Change): boolean {
  return operation === "upsert" && !inserts;
}

function withInserts(item: FileItem): FileItem {
  const changes = changesIn(item);
  const asInsert = (change: Change): Change => (isRowAfter(change) ? { ...change, inserts: true } : change);
  return changes.some(isRowAfter) ? { ...item, outcome: changes.map(asInsert) } : item;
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
