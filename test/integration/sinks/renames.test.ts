import { expect, it } from "vitest";
import { second } from "../../engine/random/rig.js";
import { workspace } from "../../formats/delta/harness.js";
import { feed } from "../../sinks/harness.js";
import { useDeltalake } from "../delta/deltalake.js";
import { expectEqual, openRig, postgres, typesOf } from "./postgres-harness.js";

const python = useDeltalake();
const row = (id, seconds, more) => ({ id, at: second(seconds), ...more });

it("carries a renamed column and key on in PostgreSQL and Delta Lake", async () => {
  const { path } = workspace();
  const { rig, settings, table } = await openRig();
  const withLake = (more) => {
    const flow = settings(more);
    return { ...flow, sinks: [...flow.sinks, { name: "lake", delta: { path } }] };
  };
  await rig.configure(withLake({}));
  await feed(rig, row(1, 1, { fee: 5 }), row(1, 2, { fee: 6 }), row(2, 1, { fee: 7 }));
  await feed(rig, row(1, 3, { price: 6 }));
  await rig.configure(withLake({ renames: { fee: "price", id: "no" } }));
  await feed(rig, { no: 3, at: second(4), price: 8 });

  const prices = [
    [1, 5],
    [1, 6],
    [2, 7],
    [3, 8],
  ];
  await expectEqual(rig, table);
  expect((await typesOf(table)).get("price")).toBe("bigint");
  const stored = await postgres.query(`SELECT no::int, price::int FROM ${table} ORDER BY price`);
  expect(stored.map(({ no, price }) => [no, price])).toEqual(prices);

  const inLake = await python(path, "result = read(path)");
  expect(inLake.map(({ no, price }) => [no, price]).sort()).toEqual(prices);
  expect(Object.keys(inLake[0]).filter((name) => name === "fee" || name === "id")).toEqual([]);
});
