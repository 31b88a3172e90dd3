import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { Columns } from "../../src/sinks/columns.js";
import { planColumns } from "../../src/sinks/lake/columns.js";
import { rowAt, StoredRows } from "../../src/sinks/lake/stored-rows.js";
import { Packer } from "../../src/sinks/packing/packer.js";
import { parseDataType } from "../../src/values/ddl.js";
import { parseJson } from "../../src/values/json-reader.js";
import { reviveRow } from "../../src/values/revive.js";
import { Random, seeds } from "../engine/random/random.js";
import { Rig } from "../engine/random/rig.js";
import { byId, storedRows, workspace } from "../formats/delta/harness.js";
import { feed } from "./harness.js";

const digits = (random: Random, count: number) => Array.from({ length: count }, () => random.below(10)).join("");
const two = (number: number) => String(number).padStart(2, "0");
const whole = (random: Random, most: number) => random.pick(["", "-"]) + BigInt(digits(random, 1 + random.below(most)));
const day = (random: Random) => `${digits(random, 4)}-${two(1 + random.below(12))}-${two(1 + random.below(28))}`;
const time = (random: Random) => [24, 60, 60].map((limit) => two(random.below(limit))).join(":");

const DRAWS = {
  text: (random) =>
    JSON.stringify(Array.from({ length: random.below(9) }, () => random.pick([...'ab"\\\n\té€😀/'])).join("")),
  uuid: (random) => `"${digits(random, 8)}-abcd-${digits(random, 4)}-ef01-${digits(random, 12)}"`,
  flag: (random) => random.pick(["true", "false"]),
  small: (random) => whole(random, 2),
  integer: (random) => whole(random, 14),
  fraction: (random) => `${whole(random, 6)}.${digits(random, 1 + random.below(2))}`,
  fine: (random) => `${whole(random, 3)}.${digits(random, 1 + random.below(10))}`,
  date: (random) => `"${day(random)}"`,
  time: (random) => `"${day(random)}T${time(random)}.${digits(random, 6)}Z"`,
  list: () => "[]",
};
const USUAL: [declared: unknown, draw: keyof typeof DRAWS][] = [
  ...(["text", "flag", "integer", "fine", "time"] as const).map((draw) => [undefined, draw]),
  [{ kind: "string", meaning: "uuid" }, "uuid"],
  [{ kind: "string", isJson: true }, "text"],
  ...Object.entries({
    string: "text",
    boolean: "flag",
    tinyint: "small",
    int: "small",
    bigint: "integer",
    double: "fine",
    "decimal(8,2)": "fraction",
    "decimal(18,4)": "fraction",
    "decimal(30,10)": "fine",
    date: "date",
    timestamp: "time",
    "array<int>": "list",
  }).map(([type, draw]) => [parseDataType(type), draw]),
];
const ODD =
  String.raw`-0 -0.0 0 1e3 1E-2 1.50 128 -129 2147483648 9007199254740993 0.1234567890123456789 1234567.891 01 1. - tru
  "NaN" "infinity" "\u0041" "\ud800" "a\/b" "" "null" "2023-02-29" "2024-02-29" "2024-13-01" "2024-1-5" "+12024-01-05"
  "2024-04-31T00:00:00.000000Z" "2024-01-05T24:00:00.000000Z" "2024-01-05T10:00:60.000000Z" "2024-01-05T10:00:00Z"
  "2024-01-05T10:00:00.000000001Z" "9999-12-31T23:59:59.999999Z" "0000-01-01T00:00:00.000000Z" [1] [null] {} true "x`.split(
    /\s+/,
  );

it.each(seeds(3, { share: 0.05 }))(
  "a row is packed only as parsing would store it, and only if that changes no column (seed %i)",
  (seed) => {
    const random = new Random(seed);
    const counts = { packed: 0, parsed: 0 };
    for (let table = 0; table < 150; table++) {
      const kinds = random.shuffled(USUAL).slice(0, 1 + random.below(4));
      const names = random.shuffled(["a", "é", 'b"c', "__proto__", ""]).slice(0, kinds.length);
      const schemas = [kinds, kinds.map((kind) => (random.chance(0.5) ? kind : random.pick(USUAL)))].map((own) => ({
        draws: own.map(([, draw]) => DRAWS[draw]),
        fields: own.flatMap(([type], index) => (type === undefined ? [] : [{ name: names[index], type }])),
      }));
      const columns = new Columns([]);
      const packer = new Packer(columns);
      const checks = [];
      for (let count = 0; count < 60; count++) {
        const schemaId = count > 30 ? random.below(2) : 0;
        const schema = schemas[schemaId];
        const token = (draw) => (random.chance(0.03) ? random.pick(ODD) : random.chance(0.1) ? "null" : draw(random));
        const json = `{${schema.draws.map((draw, index) => `${JSON.stringify(names[index])}:${token(draw)}`)}}`;
        const packed = packer.pack(`id${count}`, json, schema);
        counts[packed === undefined ? "parsed" : "packed"]++;
        let row: unknown;
        try {
          row = reviveRow(parseJson(json), schema.fields);
        } catch {
          expect(packed, json).toBeUndefined();
          continue;
        }
        const before = columns.list(new Set());
        columns.observe(row, schema);
        if (packed === undefined) {
          packer.learn(row, String(schemaId), schema);
        } else {
          expect(columns.list(new Set()), json).toEqual(before);
          checks.push({ id: `id${count}`, json, row, ...packed });
        }
      }
      for (const { id, json, row, block, index } of checks) {
        const stored = planColumns(block.fields, [], (name) => name);
        const cells = block.seal();
        expect(rowAt(cells, index, stored), json).toEqual(new StoredRows(stored).store(id, row));
        expect(Object.keys(row).filter((name) => row[name] !== null && !cells.columns.has(name))).toEqual([]);
        expect(block.unpack(index)).toEqual({ json, row });
      }
    }
    expect(counts.packed).toBeGreaterThan(counts.parsed / 3);
  },
);

it.each([
  ["plain", {}],
  ["partitioned", { partition_by: ["kind"], deletion_vectors: true }],
  ["sorted", { sort_by: ["day"] }],
])("a %s table is the same as one whose rows are all parsed, also when a batch widens a column", async (_, delta) => {
  const pack = vi.spyOn(Packer.prototype, "pack");
  onTestFinished(() => pack.mockRestore());
  const { folder } = workspace();
  const [packed, parsed] = ["packed", "parsed"].map((name) => join(folder, name));
  const rig = await Rig.open({
    source: { topic: "in", schema: "day DATE, at TIMESTAMP, price DECIMAL(20,2), size SMALLINT" },
    key: ["id"],
    silver: { strategy: "upsert" },
    sinks: [
      { name: "packed", delta: { path: packed, ...delta } },
      { name: "parsed", delta: { path: parsed, ...delta }, where: "id >= 0" },
    ],
  });
  const random = new Random(1);
  const rows = (count: number, loose: () => string) =>
    Array.from({ length: count }, () => {
      const { date, time, fraction, small, text } = DRAWS;
      const kind = random.pick(['"a"', '"a"', '"a"', '"b"', "null", '""']);
      const typed = `"day":${date(random)},"at":${time(random)},"price":${fraction(random)},"size":${small(random)}`;
      return `{"id":${random.below(400)},"kind":${kind},${typed},"note":${text(random)},"loose":${loose()}}`;
    });

  for (const batch of [
    rows(300, () => DRAWS.integer(random)),
    [...rows(100, () => DRAWS.integer(random)), ...rows(100, () => DRAWS.fine(random))],
    [...rows(100, () => DRAWS.fine(random)), ...rows(1, () => '"text"'), ...rows(50, () => "null")],
  ]) {
    await feed(rig, ...batch);
    expect(byId(await storedRows(packed))).toEqual(byId(await storedRows(parsed)));
  }
  if ("partition_by" in delta) {
    const [rejects, expected] = await Promise.all([packed, parsed].map((path) => storedRows(join(path, "_rejected"))));
    expect(rejects.length).toBeGreaterThan(20);
    expect(byId(rejects)).toEqual(byId(expected));
  }
  expect(pack.mock.results.filter(({ value }) => value !== undefined).length).toBeGreaterThan(400);
});
