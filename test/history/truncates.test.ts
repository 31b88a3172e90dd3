import { describe, expect, it } from "vitest";
import { replay } from "../../src/engine/replay/replay.js";
import { START_MS } from "../engine/random/rig.js";
import { change, currentOf, openFeed } from "./debezium-feed.js";

const onDay = (day: number) => ({ ts_ms: START_MS + day * 86_400_000 });

describe.each([1, 3])("a truncate, over %i partitions,", (partitions) => {
  it("leaves the rows of a log that begins again at lower positions", async () => {
    const rig = await openFeed({}, {}, partitions);
    await rig.feed(change("c", 500, { k: 1 }, onDay(1)), change("t", 600, null, onDay(2)));
    await rig.feed(change("c", 10, { k: 2 }, onDay(3)), change("c", 20, { k: 1 }, onDay(4)));
    expect(await currentOf(rig)).toEqual(["1", "2"]);
  });

  it("in the new log deletes the rows of the old one, and of both logs' truncates the right one", async () => {
    const rig = await openFeed({}, {}, partitions);
    await rig.feed(
      change("c", 500, { k: 1 }, onDay(1)),
      change("t", 600, null, onDay(2)),
      change("c", 700, { k: 2 }, onDay(3)),
      change("c", 10, { k: 3 }, onDay(4)),
      change("t", 20, null, onDay(5)),
      change("c", 30, { k: 4 }, onDay(6)),
    );
    const deleted = (await rig.rows("silver")).filter((row) => row.sys_is_deleted);
    expect(deleted.map((row) => `${row.k} ${row.sys_valid_from.slice(0, 10)}`).sort()).toEqual([
      "1 2024-03-03",
      "2 2024-03-06",
      "3 2024-03-06",
    ]);
    expect(await currentOf(rig)).toEqual(["4"]);
  });

  it("still deletes a row that arrives after it, if position and time both put it before", async () => {
    const rig = await openFeed({}, {}, partitions);
    await rig.feed(change("t", 600), change("c", 500, { k: 1 }));
    expect(await currentOf(rig)).toEqual([]);
  });

  it("spares the keys whose last record names another table, also in a replay from bronze", async () => {
    const rig = await openFeed({}, {}, partitions);
    await rig.feed(
      change("c", 1, { k: 1 }, { table: "november" }),
      change("c", 2, { k: 2 }, { table: "december" }),
      change("c", 3, { k: 3 }, { table: "november" }),
      change("u", 4, { k: 3 }, { table: "december" }),
      change("c", 5, { k: 4 }, { table: "november", db: 'an "other" shop' }),
      change("t", 6, null, { table: "november" }),
    );
    expect(await currentOf(rig)).toEqual(["2", "3", "4"]);
    await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
    expect(await currentOf(rig)).toEqual(["2", "3", "4"]);
    await rig.feed(change("t", 7, null, { table: "december" }));
    expect(await currentOf(rig)).toEqual(["4"]);
  });

  it("of two tables at one position deletes the keys of both", async () => {
    const rig = await openFeed({}, {}, partitions);
    const tables = ["a", "b", "c"];
    await rig.feed(
      ...tables.map((table, k) => change("c", k, { k }, { table })),
      ...tables.slice(0, 2).map((table) => change("t", 9, null, { table })),
    );
    expect(await currentOf(rig)).toEqual(["2"]);
  });
});

it.each([
  [{ database: "", table: "orders" }, ["2"]],
  [{ database: "shop", table: "ORDERS" }, ["2"]],
  [{ database: "other", table: "orders" }, ["1", "2"]],
])("a truncate of %o leaves the keys %o", async (names, alive) => {
  const rig = await openFeed({ envelope: "canal" });
  const insert = (table: string, k: number) => ({
    isDdl: false,
    type: "INSERT",
    database: "shop",
    table,
    data: [{ k }],
  });
  await rig.feed(insert("orders", 1), insert("old_orders", 2), { isDdl: true, type: "TRUNCATE", ...names });
  expect(await currentOf(rig)).toEqual(alive);
});
