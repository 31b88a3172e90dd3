import { describe, expect, it } from "vitest";
import { reconcileColumns } from "../../src/engine/operations/reconcile.js";
import { UsageError } from "../../src/errors.js";
import { Outbox } from "../../src/log/batches/outbox.js";
import { Rig, second } from "./random/rig.js";

const FLOW = { key: "k", sequence_by: "at" };
const row = (v, at) => ({ k: 1, v, at: second(at) });

describe("a change that the state does not fit", () => {
  it.each([
    [{ key: "v" }, "key"],
    [{ sequence_by: "v" }, "sequence_by"],
    [{ hash: { columns: ["v"] } }, "hash.columns"],
    [{ silver: { track: ["v"] } }, "silver.track"],
    [{ silver: { deletes: "remove" } }, "silver.deletes"],
    [{ silver: { strategy: "upsert" } }, "silver.strategy"],
  ])("is refused with a pointer to replay: %j", async (change, setting) => {
    const rig = await Rig.open(FLOW);
    await rig.feed(row("a", 1));
    await rig.configure({ ...FLOW, ...change });
    const error = await rig.run().catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toMatch(new RegExp(`${setting} was .*cupel replay`));
  });
});

it("applies a new select and new rules from now on, and corrects older rows under their own", async () => {
  const rig = await Rig.open({ ...FLOW, silver: { select: ["upper(v) AS v"] } });
  await rig.feed(row("a", 1), row("a", 5), row("c", 7));
  const quality = [{ name: "not_a", check: "v <> 'a'", severity: "fatal" }];
  await rig.configure({ ...FLOW, quality, silver: { select: ["concat(v, '!') AS v"] } });
  rig.loseDisk();
  await rig.feed(row("b", 3), row("a", 8), row("d", 9));
  const versions = (await rig.rows("silver")).map((it) => `${it.sys_valid_from[18]} ${it.v}`);
  expect(versions.sort()).toEqual(["1 A", "3 b!", "5 A", "7 C", "9 d!"]);
});

it("takes in a source that is added at the end", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(row("a", 1), row("c", 5));
  await rig.log.createTopics([{ name: "older", partitions: 4, config: {} }]);
  await rig.configure({ ...FLOW, source: [{ topic: "in" }, { topic: "older" }] });
  await rig.send([{ topic: "older", partition: 3, value: row("b", 3) }]);
  await rig.run();
  expect(await rig.show("silver", "v", "sys_source_name")).toEqual(["a in", "b older", "c in"]);
});

it("keeps its system columns until they are reconciled, and then has them on every row", async () => {
  const rig = await Rig.open(FLOW, { partitions: 2 });
  await rig.feed(row("a", 1));
  await rig.configure({ ...FLOW, columns: { prefix: "meta_" } });
  await rig.feed(row("b", 2));
  expect(await rig.show("silver", "v", "sys_is_deleted", "meta_is_deleted")).toEqual(["a false null", "b false null"]);
  expect(rig.logs).toEqual([expect.stringContaining("cupel columns reconcile")]);

  await reconcileColumns(rig.log, rig.topology, rig.topology.flows[0], rig.logger, rig.stores);
  for (const table of ["bronze", "silver"]) {
    expect(await rig.show(table, "v", "sys_is_deleted", "meta_is_deleted")).toEqual(["a null false", "b null false"]);
  }
});

it("refuses state that a newer release wrote", async () => {
  const rig = await Rig.open(FLOW);
  await rig.run();
  await rig.log.deleteTopics(["rig.t.changelog"]);
  await rig.log.createTopics([{ name: "rig.t.changelog", partitions: 1, config: {} }]);
  const outbox = new Outbox(Date.now());
  outbox.to("rig.t.changelog", 0).add("!lineage", '{"format":3,"id":"x"}');
  await rig.log.append(outbox);
  await expect(rig.run()).rejects.toThrow(/format 3, which a newer Cupel wrote/);
});
