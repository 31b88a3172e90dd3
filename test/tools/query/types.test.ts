import { join } from "node:path";
import { expect, it } from "vitest";
import { saveResult } from "../../../src/tools/query/output.js";
import { Rig } from "../../engine/random/rig.js";
import { folderWith } from "../../flow/topology/harness.js";
import { workspaceOf } from "./harness.js";

/** The declared type, the values as JSON, the type in SQL, and the values that come out if they differ. */
const COLUMNS: [declared: string | undefined, values: string[], type: string, printed?: string[]][] = [
  ["INT", ["1", "null"], "INTEGER"],
  ["BIGINT", ["9223372036854775807", "-9007199254740993"], "BIGINT"],
  ["DECIMAL(38,18)", ["12345678901234567890.123456789012345678", "0.100000000000000000"], "DECIMAL(38,18)"],
  ["DECIMAL(5,2)", ["1.50", "-999.99"], "DECIMAL(5,2)"],
  ["DOUBLE", ["0.1", '"NaN"'], "DOUBLE"],
  ["DATE", ['"0001-01-01"', '"9999-12-31"'], "DATE"],
  ["TIMESTAMP", ['"1969-12-31T23:59:59.999999Z"', '"9999-12-31T23:59:59.999999Z"'], "TIMESTAMP WITH TIME ZONE"],
  ["TIMESTAMP", ["null", "null"], "TIMESTAMP WITH TIME ZONE"],
  ["TIMESTAMP", ['"2024-01-01T00:00:00.123456789Z"', "null"], "TIMESTAMPTZ_NS"],
  ["BINARY", ['"AP8="', '""'], "BLOB"],
  ["ARRAY<DATE>", ['["2024-02-29",null]', "[]"], "DATE[]"],
  ["MAP<STRING,INT>", ['{"a":1,"__proto__":2}', "{}"], "MAP(VARCHAR, INTEGER)"],
  [undefined, ["true", "false"], "BOOLEAN"],
  [undefined, ["1", "2.25"], "DECIMAL(38,2)", ["1.00", "2.25"]],
  [undefined, ["9223372036854775808", "1"], "DECIMAL(38,0)"],
  [undefined, ["0.30000000000000004", "1"], "DOUBLE"],
  [undefined, [`${"9".repeat(50)}`, "1"], "VARCHAR", [`"${"9".repeat(50)}"`, '"1"']],
  [undefined, ["1", '"one"'], "VARCHAR", ['"1"', '"one"']],
  [undefined, ['"a\\u0000b"', '"\'); DROP TABLE t; --"'], "VARCHAR"],
  [undefined, ['{"a\\"b":[{"n":1}]}', "null"], 'STRUCT("a""b" STRUCT(n BIGINT)[])'],
  [undefined, ['{"a":1,"A":2}', "null"], "VARCHAR", ['"{\\"a\\":1,\\"A\\":2}"', "null"]],
  [undefined, ['{"__proto__":1}', "null"], "VARCHAR", ['"{\\"__proto__\\":1}"', "null"]],
];

it("gives each column a type that holds all its values, and prints and saves them exactly", async () => {
  const schema = COLUMNS.flatMap(([declared], index) => (declared ? [`v${index} ${declared}`] : [])).join(", ");
  const rig = await Rig.open({ source: { topic: "in", schema: `id INT, ${schema}` }, key: ["id"] });
  const row = (id: number, cell) => `{"id":${id},${COLUMNS.map((one, index) => `"v${index}":${cell(one)[id]}`)}}`;
  await rig.feed(...[0, 1].map((id) => row(id, (one) => one[1])));
  const { workspace, print, types } = await workspaceOf(rig);

  expect(await types("t.silver")).toMatchObject(Object.fromEntries(COLUMNS.map((one, at) => [`v${at}`, one[2]])));
  const sql = `SELECT id, ${COLUMNS.map((_, index) => `v${index}`)} FROM t.silver ORDER BY id`;
  const expected = [0, 1].map((id) => row(id, (one) => one[3] ?? one[1])).join("\n");
  expect(await print(sql)).toBe(expected);
  const file = join(folderWith({}), "it's.parquet");
  await saveResult(await workspace.query(sql), "parquet", file);
  expect(await print(`FROM '${file.replace("'", "''")}'`)).toBe(expected);
});

it("keeps the digits of sums, which DuckDB alone would save as doubles", async () => {
  const { workspace, print } = await workspaceOf(await Rig.open({ key: ["id"] }));
  const file = join(folderWith({}), "sum.parquet");
  const sql = "SELECT sum(n) AS s, [sum(n)] AS l, INTERVAL 1 MICROSECOND AS i FROM (VALUES (9007199254740993)) _(n)";
  await saveResult(await workspace.query(sql), "parquet", file);
  expect(await print(`FROM '${file}'`)).toBe('{"s":9007199254740993,"l":[9007199254740993],"i":"00:00:00.000001"}');
});

it("types computed columns, and gives an empty table its columns", async () => {
  const select = ["id", "to_date(day) AS day", "CAST(n AS DECIMAL(6,2)) AS price"];
  const silver = [{ select }, { name: "none", select, where: "false" }];
  const rig = await Rig.open({ key: ["id"], silver });
  await rig.feed({ id: 1, day: "2024-01-05", n: 2 });
  const { types, lines } = await workspaceOf(rig);
  expect(await types("t.silver")).toMatchObject({ day: "DATE", price: "DECIMAL(6,2)", sys_dq_status: "INTEGER" });
  expect(await lines("SELECT count(raw_preview) FROM t.quarantine")).toEqual(["0"]);
  expect(await lines("SELECT count(price) FROM t.none")).toEqual(["0"]);
});

it("treats names as text, and tells apart those that DuckDB would not", async () => {
  const rig = await Rig.open({ key: ["id"] });
  await rig.feed('{"id":1,"a\\"; DROP":"=1+1","Name":2,"name":3,"__proto__":4,"flags":"\\u001b[2J"}');
  const { print } = await workspaceOf(rig);
  const sql = "SELECT COLUMNS(lambda c: c NOT LIKE 'sys_%') FROM t.current";
  expect(await print(sql)).toBe('{"id":1,"a\\"; DROP":"=1+1","Name":2,"name_1":3,"__proto__":4,"flags":"\\u001b[2J"}');
  expect(await print(sql, "csv-safe")).toContain("1,'=1+1,2");
  expect(await print(sql, "table")).toContain("\\u001b[2J");
});

it("binds parameters as values", async () => {
  const { workspace } = await workspaceOf(await Rig.open({ key: ["id"] }));
  const result = await workspace.query("SELECT $text AS t, year($when) AS y", { text: "'; --", when: new Date(0) });
  expect((await result.rows().next()).value).toEqual({ t: "'; --", y: 1970 });
});
