import { expect, it } from "vitest";
import { UsageError } from "../../../src/errors.js";
import { Rig, second } from "../../engine/random/rig.js";
import { workspaceOf } from "./harness.js";

const FLOW = {
  source: { topic: "in", schema: "id INT, v STRING, at TIMESTAMP" },
  key: ["id"],
  sequence_by: ["at"],
  change_type: { delete_when: "v = 'gone'" },
  quality: [{ name: "good", check: "v <> 'bad'", severity: "fatal" }],
};
const record = (id: number, v: string, seconds: number) => ({ id, v, at: second(seconds) });

it.each(["sys", "sparksneeze", "deltavault", "databricks", "dbt"])("has its views under %s", async (preset) => {
  const rig = await Rig.open({ ...FLOW, columns: { preset } });
  await rig.feed(record(1, "a", 1), record(1, "b", 3), record(2, "c", 1), record(3, "bad", 1));
  await rig.feed(record(1, "a", 2), record(2, "gone", 2));
  const { lines, types } = await workspaceOf(rig);
  expect(await lines("SELECT count(*) FROM t.bronze")).toEqual(["6"]);
  expect(await lines('SELECT id, v, second("at") FROM t.interface ORDER BY 1, 3')).toEqual([
    "1,a,2",
    "1,b,3",
    "2,c,1",
    "2,gone,2",
  ]);
  expect(await lines("SELECT id, v FROM t.current")).toEqual(["1,b"]);
  expect(await lines("SELECT id, v FROM t.bronze_current")).toEqual(["1,b"]);
  expect(await lines("SELECT id, sys_dq_messages[1].error_code FROM t.quarantine")).toEqual(["3,good"]);
  const from = rig.topology.flows[0].columns.silver.find(({ role }) => role === "valid_from").name;
  expect((await types("t.silver"))[from]).toBe("TIMESTAMP WITH TIME ZONE");
});

async function withFacts(flow: object, facts: object[]) {
  const more = { "my-facts": { source: { topic: "facts" }, key: ["n"], references: { ref: "t" } } };
  const rig = await Rig.open(flow, { more });
  await rig.log.createTopics([{ name: "facts", partitions: 1, config: {} }]);
  await rig.send(facts.map((value, n) => ({ topic: "facts", value: { n, ...value } })));
  return rig;
}

it("has a placeholder for each key that is referred to and was never seen, until it arrives", async () => {
  const rig = await withFacts(
    { ...FLOW, silver: { deletes: "remove" } },
    [1, 2, 3, 3, 4, 5.5, null].map((ref) => ({ ref })),
  );
  const current = async () => (await workspaceOf(rig)).lines("SELECT id, v, sys_inferred FROM t.current ORDER BY id");
  await rig.feed(record(1, "a", 1), record(2, "b", 1), record(2, "gone", 2), record(4, "bad", 1));
  expect(await current()).toEqual(["1,a,false", "3,,true", "4,,true"]);
  await rig.feed(record(3, "c", 1));
  expect(await current()).toEqual(["1,a,false", "3,c,false", "4,,true"]);
});

it("has placeholders before the first record", async () => {
  const rig = await withFacts({ key: ["id"] }, [{ ref: "x" }]);
  await rig.run();
  const { lines } = await workspaceOf(rig);
  expect(await lines('SELECT id, sys_inferred FROM t.current JOIN "my-facts".silver ON id = ref')).toEqual(["x,true"]);
});

it("reads only the tables that the query names", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(record(1, "a", 1));
  await rig.log.deleteTopics(["rig.t.bronze"]);
  const { lines } = await workspaceOf(rig);
  expect(await lines("SELECT 't.bronze;' FROM T.\"Silver\"; -- not t.bronze")).toEqual(['"t.bronze;"']);
  expect(await lines("PIVOT (SELECT id, v FROM t.silver) ON v USING sum(id)")).toEqual(["1"]);
  await expect(lines("FROM t.bronze")).rejects.toThrow("t.bronze has no topic");
});

it("refuses what is no single query, and never fetches an extension", async () => {
  const { print, lines } = await workspaceOf(await Rig.open(FLOW));
  const faults = {
    "": "must be a query",
    "SELEC 1": 'syntax error at or near "SELEC"',
    "SELECT 1; SELECT 2": "several statements",
    "CREATE TABLE x (a INT)": "must be a query",
    "SET threads = 1": "must be a query",
    "FROM t.silvr": "lists the tables",
    "SELECT\nnope": /LINE 2: nope/,
    "SELECT $missing": "$missing, which has no value",
    "SELECT st_point(1, 2)": "loads no DuckDB extensions",
    "SELECT sum('a'::VARCHAR)": "Candidate functions:\n  sum(",
  };
  for (const [sql, message] of Object.entries(faults)) {
    const error = await print(sql).catch((thrown) => thrown);
    expect(error, sql).toBeInstanceOf(UsageError);
    expect(error.message, sql).toMatch(message);
  }
  expect(await lines("SELECT DISTINCT value FROM duckdb_settings() WHERE name LIKE 'auto%known_extensions'")).toEqual([
    "false",
  ]);
});
