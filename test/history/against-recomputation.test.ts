import { describe, expect, it } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { Random, seeds } from "../engine/random/random.js";
import { deliveriesOf, expectedTables, expectReferenceTables } from "../engine/random/reference.js";
import { Rig, withoutRunColumns } from "../engine/random/rig.js";
import { makeScenario } from "../engine/random/scenario.js";

/** Each has an overtaken record, or a redelivery, that bears on a later record with a twin. */
const RARE_SEEDS = [7748, 7804, 8285, 10683, 20693, 21292, 21752];

async function runInPieces(scenario, random: Random) {
  const rig = await Rig.open(scenario.flow, { partitions: scenario.partitions });
  for (const delivery of deliveriesOf(scenario, random, 1 + random.below(5))) {
    await rig.send(delivery);
    await rig.run();
    if (random.chance(0.3)) {
      rig.loseDisk();
    }
  }
  return rig;
}

async function allRows(rig: Rig) {
  return Promise.all(["bronze", "silver", "quarantine"].map(async (table) => withoutRunColumns(await rig.rows(table))));
}

describe("the incremental history", { timeout: 600_000 }, () => {
  it("folds to what a recomputation gives, under any batching, overtaking and restarts", async () => {
    for (const seed of seeds(300)) {
      const scenario = makeScenario(seed);
      await expectReferenceTables(await runInPieces(scenario, new Random(seed)), scenario);
    }
  });

  it("does so for long histories, where late records are found by search", async () => {
    for (const seed of seeds(8, 5001)) {
      const scenario = makeScenario(seed, 400);
      await expectReferenceTables(await runInPieces(scenario, new Random(seed)), scenario);
    }
  });

  it("does so for logs with many truncates, which must follow the records that move", async () => {
    for (const seed of [...seeds(300, 7001), ...RARE_SEEDS]) {
      const scenario = makeScenario(seed, 30, { kinds: ["debezium", "debezium-sequenced"], truncateChance: 0.15 });
      await expectReferenceTables(await runInPieces(scenario, new Random(seed)), scenario);
    }
  });

  it("gives the same silver for any order and repetition of records with a sequence and a time", async () => {
    for (const seed of seeds(40)) {
      const random = new Random(seed);
      const rows = Array.from({ length: 40 }, (_, n) => ({
        k: random.below(3),
        at: new Date(Date.UTC(2024, 0, 1, 0, 0, n)).toISOString(),
        v: random.pick(["A", "B", null]),
        op: random.pick(["U", "U", "U", "U", "D", "D", "T"]),
      }));
      const silver = { deletes: random.pick(["mark", "remove"]), ignore_null_updates: random.chance(0.5) };
      const flow = {
        key: "k",
        sequence_by: "at",
        change_type: { field: "op", delete: ["D"], truncate: ["T"] },
        silver,
      };
      const tables = [];
      for (const input of [rows, random.shuffled([...rows, ...rows.filter(() => random.chance(0.5))])]) {
        const rig = await Rig.open(flow);
        await rig.feed(...input);
        tables.push(
          await rig.show("silver", "k", "v", "sys_valid_from", "sys_valid_until", "sys_is_deleted", "sys_version_id"),
        );
      }
      expect(tables[1], `seed ${seed}`).toEqual(tables[0]);
    }
  });

  it("is rebuilt to the same rows and ids by a replay, from the source and from bronze", async () => {
    for (const seed of seeds(40, 9001)) {
      const scenario = makeScenario(seed);
      const rig = await Rig.open(scenario.flow, { partitions: scenario.partitions });
      await rig.send(scenario.records);
      await rig.run();
      const live = await allRows(rig);
      for (const kind of ["start", "bronze"] as const) {
        await replay(rig.topology, "t", { ...rig.options, from: { kind }, inPlace: true });
        await rig.run();
        await expectReferenceTables(rig, scenario);
        const hasTruncateTwice = scenario.records.some(
          (record, index) =>
            record.op === "T" && scenario.records.findIndex(({ value }) => value === record.value) < index,
        );
        if (!hasTruncateTwice || !scenario.options.kind.startsWith("debezium")) {
          expect(await allRows(rig), `seed ${seed} from ${kind}`).toEqual(live);
        }
      }
    }
  });

  it("is compared with scenarios that have what matters in them", () => {
    const tables = seeds(60).map((seed) => expectedTables(makeScenario(seed)));
    expect(tables.filter(({ silver }) => silver.length > 5).length).toBeGreaterThan(15);
    expect(tables.filter(({ quarantine }) => quarantine.length > 0).length).toBeGreaterThan(40);
  });
});
