import { expect, test } from "vitest";
import { buildTopology } from "../../../src/tools/library/load.js";
import type { Lineage } from "../../../src/tools/lineage/graph.js";
import { lineageOf, traceColumn } from "../../../src/tools/lineage/lineage.js";
import { printLineage } from "../../../src/tools/lineage/print.js";

const topology = await buildTopology({
  name: "shop",
  columns: { shared: ["job_id", "content_hash"] },
  flows: {
    mail: { source: { flow: "people.silver" }, key: ["id"], silver: { except: ["label"] } },
    people: {
      source: { topic: "people", schema: "id BIGINT, email STRING, unused STRING" },
      key: ["id"],
      silver: { select: ["lower(EMAIL) AS address", "email || town AS label"] },
    },
  },
});

const edgesOf = ({ edges }: Lineage) =>
  edges.map(({ from, to }) => `${from.table}.${from.column} > ${to.table}.${to.column}`);

test.each([
  [
    "mail.silver.address",
    [
      "source:people.email > people.bronze.email",
      "people.bronze.email > people.silver.address",
      "people.silver.address > mail.bronze.address",
      "mail.bronze.address > mail.silver.address",
    ],
  ],
  [
    "source:people.town",
    [
      "source:people.town > people.bronze.town",
      "people.bronze.town > people.silver.label",
      "people.silver.label > mail.bronze.label",
    ],
  ],
  ["people.bronze.unused", ["source:people.unused > people.bronze.unused"]],
  [
    "people.bronze.sys_job_id",
    [
      "people.bronze.sys_job_id > people.silver.sys_job_id",
      "people.silver.sys_job_id > mail.bronze.sys_job_id",
      "mail.bronze.sys_job_id > mail.silver.sys_job_id",
    ],
  ],
  ["people.silver.sys_hash_key", []],
])("the lineage of %s", (column, edges) => {
  expect(edgesOf(traceColumn(lineageOf(topology), column))).toEqual(edges);
});

test("text names each column's inputs and expression", () => {
  expect(printLineage(lineageOf(topology), "text")).toContain(`people.silver
  id            <- people.bronze.id
  address       <- people.bronze.email  [lower(EMAIL) AS address]
  label         <- people.bronze.email, people.bronze.town  [email || town AS label]
  sys_job_id    <- people.bronze.sys_job_id
  sys_hash_key  (content_hash)
`);
});

test("a hostile name stays text in every format", () => {
  const name = '"]\n<b>\u001b[2J';
  const lineage = lineageOf(topology, new Map([["people", [name]]]));
  expect(JSON.parse(printLineage(lineage, "json"))).toEqual(lineage);
  expect(printLineage(lineage, "text")).toContain('"]\\n<b>\\u001b[2J');
  expect(printLineage(lineage, "mermaid")).toContain('["#34;#93;#10;#60;b#62;#27;#91;2J"]');
});

test("an unknown column gets the nearest name", () => {
  expect(() => traceColumn(lineageOf(topology), "people.silver.adress")).toThrow('"people.silver.address"');
});
