import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseSelectItem } from "../../src/sql/expression.js";
import { type Field, UNKNOWN_SCHEMA } from "../../src/values/schema.js";
import type { Row } from "../../src/values/value.js";
import { render } from "../flow/columns/harness.js";

const file = new URL("../../../shared/vectors/sparksneeze-hash.json", import.meta.url);
const vectors: { select: string; hash?: string; preimage?: string }[] = JSON.parse(readFileSync(file, "utf8"));

// Java before 19 prints this double with needless digits. Cupel prints it as later versions do.
const PREIMAGES_ON_NEWER_JAVA = new Map([["1.9999999999999998E23", "2.0E23"]]);

function hashOf(select: string): string {
  const row: Row = {};
  const fields: Field[] = [];
  for (const item of select.split(/(?<=[\w')] \w+),(?![^(]*\))/).map((text) => parseSelectItem(text))) {
    if (item.kind === "expression") {
      row[item.name] = item.expression.bind(UNKNOWN_SCHEMA)({}, { receivedAt: "" });
      fields.push({ name: item.name, type: item.expression.typeIn(UNKNOWN_SCHEMA) });
    }
  }
  const facts = { schema: { fields, complete: true } };
  return render({ columns: { preset: "sparksneeze" }, row, facts })._META_row_hash;
}

test.each(vectors)("$select", ({ select, hash, preimage = "" }) => {
  // SparkSneeze fails on a row that is all key, which Cupel hashes like a row of nulls.
  const otherPreimage = hash === undefined ? "" : PREIMAGES_ON_NEWER_JAVA.get(preimage);
  expect(hashOf(select)).toBe(otherPreimage === undefined ? hash : hashOf(`1 id,'${otherPreimage}' a`));
});
