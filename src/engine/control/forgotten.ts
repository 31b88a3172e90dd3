import { createHash } from "node:crypto";
import type { Origin } from "../../history/entry.js";
import { addressOf, positionName } from "../../sources/addresses.js";

/** A key that was erased, and how far the input reached at the time. What arrives later loads as usual. */
export interface Erasure {
  /** SHA-256 of the key's canonical text, so that the control topic does not hold the key itself. */
  readonly keyHash: string;
  readonly keyColumns: readonly string[];
  /** By `source-partition`. */
  readonly endOffsets: Readonly<Record<string, number>>;
  readonly lastFileNumber: number;
  readonly atMs: number;
}

export function hashOfKey(key: string): string {
  return createHash("sha256").update(key).digest("hex");
}

export class ForgottenKeys {
  readonly all: Erasure[] = [];
  private readonly byHash = new Map<string, Erasure>();
  /** A replay may change the key, so each erasure is tested on the columns that it was made with. */
  private readonly keyColumnLists = new Map<string, readonly string[]>();

  add(erasure: Erasure): void {
    this.all.push(erasure);
    this.byHash.set(erasure.keyHash, erasure);
    this.keyColumnLists.set(JSON.stringify(erasure.keyColumns), erasure.keyColumns);
  }

  covers(origin: Origin, keyUnder: (columns: readonly string[]) => string): boolean {
    for (const columns of this.keyColumnLists.values()) {
      const erasure = this.byHash.get(hashOfKey(keyUnder(columns)));
      if (erasure !== undefined && arrivedBefore(origin, erasure)) {
        return true;
      }
    }
    return false;
  }
}

function arrivedBefore({ recordId, receivedAtMs }: Origin, erasure: Erasure): boolean {
  const address = addressOf(recordId);
  if (address?.kind === "file") {
    return address.file <= erasure.lastFileNumber;
  }
  // Offsets begin again in a topic that was made anew, so there the time decides.
  const endOffset =
    address === undefined || address.epoch !== undefined
      ? undefined
      : erasure.endOffsets[positionName(address.source, address.partition)];
  return address === undefined || endOffset === undefined ? receivedAtMs <= erasure.atMs : address.offset < endOffset;
}
