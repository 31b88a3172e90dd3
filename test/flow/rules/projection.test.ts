import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { compileProjection, type Projected } from "../../../src/flow/rules/projection.js";
import { projectionSettings } from "../../../src/flow/rules/settings.js";
import { Instant } from "../../../src/values/instant.js";
import { parseJson } from "../../../src/values/json-reader.js";
import { toJson } from "../../../src/values/json-writer.js";
import { reviveRow } from "../../../src/values/revive.js";
import { UNKNOWN_SCHEMA } from "../../../src/values/schema.js";
import type { Row } from "../../../src/values/value.js";
import { CONTEXT, schemaOf } from "../../sql/harness.js";

const folder = mkdtempSync(join(tmpdir(), "cupel-projection-"));
afterAll(() => rmSync(folder, { recursive: true }));

const ROW: Row = { id: 1, email: "A@X", a: 6, b: 0 };
const SCHEMA = schemaOf("id INT, email STRING, a INT, b INT");
let modules = 0;

function transform(source: string) {
  const name = `transform-${modules++}.ts`;
  writeFileSync(join(folder, name), `export default ${source};`);
  return name;
}

async function open(settings: object) {
  const projection = await compileProjection(projectionSettings.parse(settings), folder);
  const apply = (row = ROW, schema = UNKNOWN_SCHEMA) =>
    projection.apply({ ...CONTEXT, row, schema, keyColumns: ["id"] });
  return { projection, apply };
}

function shown(result: Projected) {
  if (result.kind !== "shown") {
    throw new Error(JSON.stringify(result));
  }
  return result;
}

function summary(result: Projected) {
  if (result.kind === "shown") {
    return [toJson(result.row), ...result.findings.map((finding) => finding.error_code)].join(" ");
  }
  return result.kind === "failed" ? result.finding.error_code : result.kind;
}

test.each([
  [{ select: ["lower(email) AS email", "a AS n"] }, '{"id":1,"email":"a@x","n":6}'],
  [{ select: ["a", "id + 1 AS ID"] }, '{"a":6,"id":1}'],
  [{ select: ["*", "lower(email) AS email"], except: ["B", "id"] }, '{"id":1,"email":"a@x","a":6}'],
  [{ select: ["1 AS first", "* EXCEPT (EMAIL, b)"] }, '{"first":1,"id":1,"a":6}'],
  [{ select: ["absent", "a AS __proto__"] }, '{"id":1,"absent":null,"__proto__":6}'],
  [{ select: ["lower(email) AS email"], where: "email = 'a@x' AND a = 6" }, '{"id":1,"email":"a@x"}'],
  [{ select: ["a / b AS ratio"], where: "b <> 0" }, "outside"],
  [{ select: ["a / b AS ratio"], where: "b <> 0 AND ratio > 1" }, "outside"],
  [{ select: ["a / b AS ratio"], where: "ratio > 1" }, "expression_failed"],
  [{ select: ["a / b AS ratio"] }, "expression_failed"],
  [{ select: ["a / b AS ratio"], skip_when: "b = 0" }, "skipped"],
  [{ where: "absent = 1" }, "outside"],
  [{ select: ["a * 2 AS n"], quality: [{ name: "small", check: "n < 10" }] }, '{"id":1,"n":12} small'],
  [{ transform: transform("(row: any) => ({ id: 9, n: row.a })"), select: ["n + 1 AS n"] }, '{"id":1,"n":7}'],
  [{ transform: transform("() => null") }, "skipped"],
  [{ transform: transform("() => { throw new Error('no') }"), skip_when: "b = 0" }, "skipped"],
  [{ transform: transform("() => { throw new Error('no') }") }, "transform_failed"],
  [{ transform: transform("() => undefined") }, "transform_failed"],
  [{ transform: transform("() => Promise.reject(new Error('late'))") }, "transform_failed"],
  [{ transform: transform("(row) => Object.assign(row, { row })") }, "transform_failed"],
  [{ transform: transform("() => ({ set: new Set() })") }, "transform_failed"],
  [{ transform: transform("() => ({ at: new Date(NaN) })") }, "transform_failed"],
  [{ transform: transform("() => ({ mixed: [new Date(0), 'x'] })") }, "transform_failed"],
])("%j", async (settings, expected) => {
  const { apply } = await open(settings);
  expect([summary(apply()), summary(apply(ROW, SCHEMA))]).toEqual([expected, expected]);
  expect(ROW).toEqual({ id: 1, email: "A@X", a: 6, b: 0 });
});

test.each([
  {},
  { where: "a = 6" },
  { select: ["*"] },
  { except: ["absent"] },
  { transform: transform("(row) => row") },
])("%j hands back the same objects", async (settings) => {
  const { apply } = await open(settings);
  for (const schema of [SCHEMA, UNKNOWN_SCHEMA]) {
    expect(shown(apply(ROW, schema)).row).toBe(ROW);
    expect(shown(apply(ROW, schema)).schema).toBe(schema);
  }
});

test.each([
  { select: ["date(day) AS d", "coalesce(absent, date(day)) AS open", "struct(id, binary(day) AS b) AS s"] },
  { select: ["*", "array(coalesce(absent, date(day))) AS list", "id * 0.1234567890123456789 AS exact"] },
  { transform: transform("(row) => ({ at: new Date(row.day), in: { list: [Buffer.from(row.day), null] }, n: NaN })") },
])("the schema of %j is shared, and restores stored rows", async (settings) => {
  const { apply } = await open(settings);
  const [first, second] = [1, 2].map((id) => shown(apply({ id, day: `2024-01-0${id}` })));
  expect(second.schema).toBe(first.schema);
  expect(reviveRow(parseJson(toJson(first.row)) as Row, first.schema.fields)).toEqual(first.row);
});

test("an untyped product has one schema, whole or not", async () => {
  const { apply } = await open({ select: ["price * 3 AS total"] });
  const [whole, fraction] = [2, 0.1].map((price) => shown(apply({ id: 1, price })));
  expect([whole.row.total, fraction.row.total]).toEqual([6, 0.3]);
  expect(fraction.schema).toBe(whole.schema);
});

test("a column keeps its type through a transform while its value suits it", async () => {
  const { apply } = await open({ transform: transform("(row) => ({ ...row, a: row.a / 4 })") });
  const { schema } = shown(apply({ id: 1, a: 6, at: new Instant(0) }, schemaOf("id INT, a INT, at TIMESTAMP")));
  expect(schema.fields.map(({ type }) => type.kind)).toEqual(["int", "any", "timestamp"]);
});

test("a projection describes itself", async () => {
  const { projection } = await open({ select: ["a", "A + b AS sum", "email AS mail", "1 AS gone"], except: ["gone"] });
  expect([projection.isIdentity, (await open({})).projection.isIdentity]).toEqual([false, true]);
  expect(projection.computedColumns).toEqual(["sum", "mail"]);
  expect([...projection.lineage(Object.keys(ROW), ["id"])].join(" ")).toBe("id,id a,a sum,a,b mail,email");
});

test.each([
  [{ select: ["a", "b AS a"] }, "twice"],
  [{ transform: "absent.ts" }, "Cannot load"],
  [{ transform: transform("5") }, "must be a function"],
  [{ transform: transform("async (row) => row") }, "not async"],
])("%j is refused", async (settings, words) => {
  await expect(open(settings)).rejects.toThrow(words);
});
