import { type Customer, customerJson, deletedCustomerJson, envelopeJson, START_MICROS } from "./debezium.js";

export interface Workload {
  readonly events: number;
  readonly keys: number;
  /** The shares are of all events. A duplicate is an update that changes no column. */
  readonly duplicateShare: number;
  readonly deleteShare: number;
  /** Updates whose `updated_at` lies before the key's newest one. */
  readonly lateShare: number;
  /** The last so many events all update one new key. */
  readonly hotKeyEvents: number;
  readonly withSchema: boolean;
}

export interface Change {
  readonly id: number;
  readonly value: string;
  readonly isDelete: boolean;
}

const MICROS_PER_EVENT = 1013;
const PICK_ATTEMPTS = 20;

export function standardWorkload(scale: number): Workload {
  return {
    events: Math.round(1_000_000 * scale),
    keys: Math.round(200_000 * scale),
    duplicateShare: 0.1,
    deleteShare: 0.05,
    lateShare: 0,
    hotKeyEvents: 0,
    withSchema: false,
  };
}

/** Inserts every key once, then changes keys at random, so no cache is favoured. Equal workloads give equal bytes. */
export function* changesOf(workload: Workload): Generator<Change, void> {
  const { events, keys, hotKeyEvents } = workload;
  const random = seededRandom();
  const table = new Table(keys + 1);
  const deleteOdds = (workload.deleteShare * events) / (events - keys);
  const duplicateOdds = deleteOdds + (workload.duplicateShare * events) / (events - keys);
  const lateOdds = duplicateOdds + (workload.lateShare * events) / (events - keys);
  const anyKey = (): number => 1 + Math.floor(random() * keys);

  function livingKey(): number {
    let id = anyKey();
    for (let attempt = 0; attempt < PICK_ATTEMPTS && !table.has(id); attempt++) {
      id = anyKey();
    }
    return id;
  }

  for (let index = 0; index < events; index++) {
    const draw = random();
    if (index < keys || index >= events - hotKeyEvents) {
      yield table.write(Math.min(index, keys) + 1, index);
      continue;
    }
    const id = draw < lateOdds ? livingKey() : anyKey();
    if (draw >= lateOdds || !table.has(id)) {
      yield table.write(id, index);
    } else if (draw < deleteOdds) {
      yield table.delete(id, index);
    } else if (draw < duplicateOdds) {
      yield table.repeat(id, index);
    } else {
      yield table.writeLate(id, index, random());
    }
  }
}

/** A row follows from its key and the event that last wrote it, so millions of keys take a few megabytes. */
class Table {
  private readonly writtenBy: Int32Array;

  constructor(highestId: number) {
    this.writtenBy = new Int32Array(highestId + 1).fill(-1);
  }

  has(id: number): boolean {
    return this.writtenBy[id] !== -1;
  }

  write(id: number, index: number): Change {
    const operation = this.has(id) ? "u" : "c";
    this.writtenBy[id] = index;
    return upsert(operation, { id, revision: index, updatedAtMicros: microsAt(index) }, index);
  }

  repeat(id: number, index: number): Change {
    const revision = this.writtenBy[id] ?? 0;
    return upsert("u", { id, revision, updatedAtMicros: microsAt(revision) }, index);
  }

  /** The row falls anywhere between the key's insert and its newest change. */
  writeLate(id: number, index: number, fraction: number): Change {
    const inserted = id - 1;
    const place = inserted + Math.floor(fraction * ((this.writtenBy[id] ?? 0) - inserted));
    return upsert("u", { id, revision: index, updatedAtMicros: microsAt(place) - 1 }, index);
  }

  delete(id: number, index: number): Change {
    this.writtenBy[id] = -1;
    return { id, isDelete: true, value: envelopeJson("d", deletedCustomerJson(id), "null", index, microsAt(index)) };
  }
}

function upsert(operation: string, customer: Customer, index: number): Change {
  const value = envelopeJson(operation, "null", customerJson(customer), index, microsAt(index));
  return { id: customer.id, isDelete: false, value };
}

function microsAt(index: number): number {
  return START_MICROS + index * MICROS_PER_EVENT;
}

/** Marsaglia's xorshift. */
function seededRandom(): () => number {
  let state = 0x2545f491;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}
