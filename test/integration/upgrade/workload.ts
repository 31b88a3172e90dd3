import { Random } from "../../engine/random/random.js";

export const PARTITIONS = 3;
export const TOPICS = { changes: PARTITIONS, sparse: PARTITIONS, patches: PARTITIONS, ties: PARTITIONS, windowed: 1 };
/** In `patches`. Its records are among those before the upgrade, and come again after it. */
export const FORGOTTEN_ID = 2;
/** In the flows of plain rows. It has a history before the upgrade, and no record after it. */
export const QUIET_ID = 9;
/** In `sparse` and `patches`. Its steps are 10 to 80 before the upgrade, and one record comes after it, with step 75. */
export const REVISITED_ID = 8;

const IDS = [1, 2, 3, 4, 5, 6];
const DAYS = 16;
const DAY_MS = 86_400_000;
const START_MS = Date.UTC(2024, 0, 1);

export interface Sent {
  readonly topic: keyof typeof TOPICS;
  readonly partition: number;
  readonly key: string | null;
  readonly value: string;
}

export interface Day {
  readonly atMs: number;
  readonly messages: Sent[];
  readonly extract: { readonly name: string; readonly text: string };
}

export function flowsOf(name: string, { maxAmount, sinks }) {
  const plain = (topic: string) => ({ source: { topic: `${name}-${topic}` }, key: "id", sequence_by: "step" });
  const debezium = { source: { topic: `${name}-changes`, envelope: "debezium" }, key: "id" };
  const flows = {
    changes: debezium,
    sequenced: { ...debezium, sequence_by: "version" },
    extracts: { source: { files: "extracts/*.csv", extract: "full", dated_names: true }, key: "id" },
    sparse: { ...plain("sparse"), silver: { auto_expand: false } },
    patches: {
      ...plain("patches"),
      change_type: { field: "op", delete: ["D"] },
      quality: [{ name: "plausible", check: `coalesce(amount, 0) <= ${maxAmount}`, severity: "fatal" }],
      silver: { ignore_null_updates: true, track_except: ["note"] },
      sinks,
    },
    ties: plain("ties"),
    windowed: { ...plain("windowed"), late_window: "3d" },
  };
  return Object.fromEntries(Object.entries(flows).map(([flow, rest]) => [flow, { ...rest, partitions: PARTITIONS }]));
}

/** The days before the upgrade, and those after it, whose records reach back into the first. */
export function inputOf(seed: number): { before: Day[]; after: Day[] } {
  const random = new Random(seed);
  const database = new Database(random);
  const rows = new PlainRows(random);
  // The extracts of the later days are dated between those of the earlier ones, and after them.
  const dates = [1, 3, 5, 7, 9, 11, 13, 15, 16, 4, 17, 10, 2, 18, 14, 19];
  const days = Array.from({ length: DAYS }, (_, day): Day => {
    const atMs = START_MS + day * DAY_MS;
    const lines = IDS.filter((id) => id === 1 || random.chance(0.75)).map((id) => `${id},${random.pick(["a", "b"])}`);
    const name = `2024-01-${String(dates[day]).padStart(2, "0")}.csv`;
    return {
      atMs,
      messages: [...database.changesOn(day, atMs), ...rows.sentOn(day)],
      extract: { name, text: ["id,v", ...lines, ""].join("\n") },
    };
  });
  return { before: days.slice(0, DAYS / 2), after: days.slice(DAYS / 2) };
}

function sent(topic: Sent["topic"], id: number | null, value: unknown): Sent {
  const key = id === null ? null : JSON.stringify({ id });
  return { topic, partition: (id ?? 0) % TOPICS[topic], key, value: JSON.stringify(value) };
}

/** A table under Debezium, whose connector now and then sends the end of its log again. */
class Database {
  private readonly alive = new Set<number>();
  private readonly log: Sent[] = [];

  constructor(private readonly random: Random) {}

  changesOn(day: number, atMs: number): Sent[] {
    const start = this.log.length;
    // The first days after the upgrade repeat changes from before it, among them a truncate.
    const repeatsFrom = { 3: start - 7, 8: start - 20, 9: start - 30, 13: start - 5 }[day] ?? start;
    for (let count = 0; count < 8; count++) {
      this.change(atMs, count === 3 && [2, 6, 11].includes(day));
    }
    return this.log.slice(repeatsFrom);
  }

  private change(atMs: number, isTruncate: boolean) {
    const { random, alive, log } = this;
    const lsn = 100 + log.length;
    const source = { connector: "postgresql", schema: "public", table: "t", lsn, ts_ms: atMs - DAY_MS + lsn };
    const id = random.pick(IDS);
    const version = random.chance(0.25) ? random.below(lsn - 99) : lsn - 100;
    const after = { id, version, v: random.pick(["a", "b", "語"]), bio: `bio ${lsn}` };
    if (isTruncate) {
      alive.clear();
      log.push(sent("changes", null, { op: "t", source }));
    } else if (!alive.has(id)) {
      alive.add(id);
      log.push(sent("changes", id, { op: "c", after, source }));
    } else if (random.chance(0.2)) {
      alive.delete(id);
      log.push(sent("changes", id, { op: "d", before: { id }, source }));
    } else {
      const bio = random.chance(0.6) ? "__debezium_unavailable_value" : after.bio;
      log.push(sent("changes", id, { op: "u", after: { ...after, bio }, source }));
    }
  }
}

class PlainRows {
  private readonly earlier: Sent[] = [];

  constructor(private readonly random: Random) {}

  sentOn(day: number): Sent[] {
    const { random } = this;
    const ids = [...IDS.filter(() => day === 0 || random.chance(0.7)), ...(day < DAYS / 2 ? [QUIET_ID] : [])];
    const fresh = ids.flatMap((id) => this.rowsOf(id, day));
    const repeatable = this.earlier.filter(({ key }) => key !== JSON.stringify({ id: QUIET_ID }));
    const repeats = random.shuffled(repeatable).slice(0, 6);
    this.earlier.push(...fresh);
    const unreadable = day % 5 === 1 ? [{ ...sent("patches", null, null), value: `{broken on day ${day}` }] : [];
    return [...fresh, ...repeats, ...unreadable, ...this.revisitedOn(day)];
  }

  private revisitedOn(day: number): Sent[] {
    const step = day < DAYS / 2 ? (day + 1) * 10 : 75;
    const row = { id: REVISITED_ID, step, v: `v${step}` };
    const rows = [sent("sparse", row.id, { ...row, w: "w" }), sent("patches", row.id, { ...row, op: "U" })];
    return day < DAYS / 2 || day === DAYS - 1 ? rows : [];
  }

  private rowsOf(id: number, day: number): Sent[] {
    const { random } = this;
    const isLate = day > 0 && random.chance(0.4);
    // No two days give a key the same step, but in `ties`.
    const step = (isLate ? random.below(day) : day) * 100 + day;
    const v = random.pick(["a", "b"]);
    const orNull = (value: unknown) => (random.chance(0.4) ? null : value);
    // Whichever record comes first, silver gets the same columns.
    const sparse = day === 0 ? { v, w: v } : { [random.pick(["v", "w", "x", `new_${day}`])]: v };
    const patch = { v: orNull(v), note: orNull(`note ${day}`), amount: orNull(random.pick([1, 1, 2, 500, 5000])) };
    return [
      sent("sparse", id, { id, step, ...sparse }),
      sent("patches", id, { id, step, op: random.chance(0.12) ? "D" : "U", ...patch }),
      sent("ties", id, { id, step: Math.floor(step / 100), v }),
      sent("windowed", id, { id, step, v }),
    ];
  }
}
