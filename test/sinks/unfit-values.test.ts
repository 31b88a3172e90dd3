import { expect, it } from "vitest";
import { toJson } from "../../src/values/json-writer.js";
import { healthOf, runOnce } from "../engine/health/harness.js";
import { Rig } from "../engine/random/rig.js";
import { storedRows, workspace } from "../formats/delta/harness.js";
import { captured } from "../sources/captured.js";
import { feed } from "./harness.js";

const PAYMENTS = ["0.33333333333333333333", "0.66666666666666666667", "12.50", `1${"0".repeat(25)}.5`].map(
  (amount, id) => `{"id":${id},"amount":${amount}}`,
);
const FIRST = "0001-01-01T00:00:00.000000Z";
const LAST = "9999-12-31T23:59:59.999999Z";

async function openLake(source = {}, sink = {}) {
  const { path } = workspace();
  const settings = (more) => ({
    source: { topic: "in", ...source },
    key: ["id"],
    silver: { strategy: "upsert" },
    sinks: [{ name: "lake", delta: { path }, ...more }],
  });
  const stored = async (...names: string[]) => {
    const rows = (await storedRows(path)).sort((left, right) => Number(left.id) - Number(right.id));
    return rows.map((row) => names.map((name) => toJson(row[name])).join(" "));
  };
  return { rig: await Rig.open(settings(sink)), settings, stored };
}

it.each([
  [undefined, ['"0.33333333333333333333"', '"0.66666666666666666667"', '"12.5"', `"1${"0".repeat(25)}.5"`]],
  ["round", ["0.333333333333333333", "0.666666666666666667", "12.500000000000000000"]],
  ["reject", ["12.500000000000000000"]],
])("decimals without a scale under unfit_values: %s", async (unfit_values, amounts) => {
  const { rig, stored } = await openLake({}, { unfit_values });
  expect(await feed(rig, ...PAYMENTS)).toMatchObject({ rejected: PAYMENTS.length - amounts.length });
  expect(await stored("amount")).toEqual(amounts);
});

it("keeps Debezium's unscaled numerics and infinities, also within arrays", async () => {
  const [numbers, times, arrays] = await Promise.all([1, 2, 3].map(() => openLake({ envelope: "debezium" })));
  expect(await feed(numbers.rig, ...captured("numbers-precise"))).toMatchObject({ written: 4, rejected: 0 });
  expect((await numbers.stored("n", "n2"))[0]).toBe('"12345678901234567890.123456789" 1234.50');

  await feed(times.rig, ...captured("times-adaptive").slice(1, 3));
  expect(await times.stored("d", "ts", "tz")).toEqual([
    `"9999-12-31" "${LAST}" "${LAST}"`,
    `"0001-01-01" "${FIRST}" "${FIRST}"`,
  ]);

  await feed(arrays.rig, ...captured("arrays").slice(0, 2));
  expect((await arrays.stored("n"))[0]).toBe('["1.5"]');
  expect((await arrays.stored("tz"))[1]).toBe(`["${LAST}","${FIRST}"]`);
});

it("a table keeps the choice that it was made with, and is filled anew for another", async () => {
  const { rig, settings, stored } = await openLake({}, { unfit_values: "reject" });
  await feed(rig, ...PAYMENTS.slice(1, 3));
  await rig.configure(settings({}));
  await feed(rig, PAYMENTS[0]);
  expect(await stored("id")).toEqual(["2"]);
  await rig.configure(settings({ unfit_values: "convert" }));
  await feed(rig);
  expect(await stored("id")).toEqual(["0", "1", "2"]);
  expect(rig.logs.at(-1)).toContain("its unfit_values has changed");
});

it.each([
  ["FLOAT", "DOUBLE", "0.1", "0.25", "0.1"],
  ["ARRAY<FLOAT>", "STRING", "[0.1]", '"none"', '"[0.1]"'],
  ["DATE", "STRING", '"infinity"', '"soon"', '"infinity"'],
  ["DATE", "TIMESTAMP", '"infinity"', '"2024-01-01T10:00:00Z"', `"${LAST}"`],
  ["TIMESTAMP", "INT", '"2024-01-01T00:00:00.123456789Z"', "1", '"2024-01-01T00:00:00.123456789Z"'],
])("a %s column that meets a %s has its true values afterwards", async (before, after, first, second, expected) => {
  const { rig, settings, stored } = await openLake({ schema: `id INT, v ${before}` });
  await feed(rig, `{"id":1,"v":${first}}`);
  await rig.configure({ ...settings({}), source: { topic: "in", schema: `id INT, v ${after}` } });
  await feed(rig, `{"id":2,"v":${second}}`);
  expect(await stored("id", "v")).toEqual([`1 ${expected}`, expect.stringMatching(/^2 /)]);
  expect(rig.logs.filter((line) => line.includes("outgrown its type"))).toHaveLength(1);
});

it("a number that is too large or too small for its float is kept aside", async () => {
  const { rig, stored } = await openLake({ schema: "id INT, v FLOAT" });
  const rows = ["1e300", "1e-300", "0", "1.5"].map((text, id) => `{"id":${id},"v":${text}}`);
  expect(await feed(rig, ...rows)).toMatchObject({ rejected: 2 });
  expect(await stored("v")).toEqual(["0", "1.5"]);
});

it("a struct gains the members that its declaration lacks, at any depth", async () => {
  const { rig, stored } = await openLake({ schema: "id INT, v STRUCT<a: INT, lines: ARRAY<STRUCT<n: INT>>>" });
  await feed(rig, { id: 1, v: { a: 1, none: null } });
  const drifted = { a: 2, lines: [{ n: 1 }, { n: 2, note: "x" }], b: true };
  expect(await feed(rig, { id: 2, v: drifted })).toMatchObject({ rejected: 0 });
  expect(await stored("v")).toEqual([
    '{"a":1,"lines":null,"b":null}',
    '{"a":2,"lines":[{"n":1,"note":null},{"n":2,"note":"x"}],"b":true}',
  ]);
});

it("health counts the rows that are kept aside now, over restarts", async () => {
  const sinks = [{ name: "copy", select: ["cast(code AS INT) AS code"], kafka: { topic: "out" } }];
  const rig = await Rig.open({ key: ["id"], silver: { strategy: "upsert" }, sinks });
  const rejectedAfter = async (...rows) => {
    await rig.send(rows.map((value) => ({ value })));
    await runOnce(rig);
    return (await healthOf(rig)).sinks[0].rejectedRows;
  };
  expect(await rejectedAfter({ id: 1, code: "one" }, { id: 2, code: "two" }, { id: 3, code: "3" })).toBe(2);
  expect(await rejectedAfter()).toBe(2);
  expect(await rejectedAfter({ id: 1, code: "1" })).toBe(1);
});
