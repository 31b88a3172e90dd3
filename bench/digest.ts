/** What two contenders must agree on. It does not depend on the order of keys, partitions or columns. */
export interface Digest {
  readonly rows: number;
  readonly events: Readonly<Record<string, number>>;
  readonly checksum: string;
}

export interface Digests {
  readonly bronze: Digest;
  readonly silver: Digest;
}

/** These must be there, but each contender spells them its own way. */
const FREE_COLUMNS: ReadonlySet<string> = new Set([
  "sys_record_id",
  "sys_version_id",
  "sys_job_id",
  "sys_validate_at",
  "sys_hash_key",
]);

/** Folds an upsert log into its table, keeping one number for each row. */
export class TableFolder {
  private readonly rowHashes: Map<string, number> = new Map();
  private readonly events: Map<string, number> = new Map();

  add(event: string, key: string, value: string | undefined): void {
    this.events.set(event, (this.events.get(event) ?? 0) + 1);
    if (value === undefined) {
      this.rowHashes.delete(key);
    } else {
      this.rowHashes.set(key, hashRow(JSON.parse(value)));
    }
  }

  digest(): Digest {
    let sum = 0;
    for (const hash of this.rowHashes.values()) {
      sum = (sum + hash) >>> 0;
    }
    const events = Object.fromEntries([...this.events].sort(([left], [right]) => (left < right ? -1 : 1)));
    return { rows: this.rowHashes.size, events, checksum: sum.toString(16).padStart(8, "0") };
  }
}

/** Throws unless bronze has a row for every event, and both tables equal those of all the others. */
export function verify(name: string, own: Digests, events: number, others: Readonly<Record<string, Digests>>): void {
  if (own.bronze.rows !== events) {
    throw new Error(`The bronze of ${name} has ${own.bronze.rows} rows for ${events} events.`);
  }
  for (const [otherName, other] of Object.entries(others).filter(([otherName]) => otherName !== name)) {
    for (const layer of ["bronze", "silver"] as const) {
      const [mine, theirs] = [JSON.stringify(own[layer]), JSON.stringify(other[layer])];
      if (mine !== theirs) {
        throw new Error(`The ${layer} of ${name} differs from that of ${otherName}:\n${mine}\n${theirs}`);
      }
    }
  }
}

const nameHashes: Map<string, number> = new Map();

function hashRow(row: Record<string, unknown>): number {
  let sum = 0;
  for (const name in row) {
    let nameHash = nameHashes.get(name);
    if (nameHash === undefined) {
      nameHash = hashText(name, 0);
      nameHashes.set(name, nameHash);
    }
    sum = (sum + hashCell(nameHash, row[name], FREE_COLUMNS.has(name))) | 0;
  }
  // Without this, cells could move between rows and leave the table's sum as it was.
  return scramble(sum);
}

function hashCell(seed: number, value: unknown, isFree: boolean): number {
  if (typeof value === "string") {
    return hashText(isFree ? "" : value, seed);
  }
  return hashText(typeof value === "object" ? JSON.stringify(value) : String(value), ~seed);
}

/** FNV-1a, with MurmurHash3's finish. */
function hashText(text: string, seed: number): number {
  let hash = seed ^ 0x811c9dc5;
  for (let index = 0; index < text.length; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  }
  return scramble(hash);
}

function scramble(hash: number): number {
  const first = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  const second = Math.imul(first ^ (first >>> 13), 0xc2b2ae35);
  return second ^ (second >>> 16);
}
