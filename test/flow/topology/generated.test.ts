import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { globSync } from "tinyglobby";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { editorSchema } from "../../../src/flow/topology/editor-schema.js";
import { withReference } from "../../../src/flow/topology/reference.js";
import { problems } from "./harness.js";

const page = readFileSync("docs/topology.md", "utf8");
const pageExamples = [...page.matchAll(/```yaml\n(.*?)```/gs)].map((match) => match[1] ?? "");

it("has a current schema and reference (else run `npm run generate`)", () => {
  expect(readFileSync("schema/topology.schema.json", "utf8")).toBe(editorSchema());
  expect(page).toBe(withReference(page));
});

it("describes every setting", () => {
  expect(withReference("").match(/^\|.*\| {2}\|$/gm)).toBeNull();
});

it("has a schema that passes the examples and fails a slip", () => {
  const isValid = new Ajv({ strict: false }).compile(JSON.parse(editorSchema()));
  const files = globSync("topologies/{*/topology,presets/*}.yaml", { ignore: "**/*.test.yaml" });
  expect(files.length).toBeGreaterThan(5);
  for (const text of [...files.map((file) => readFileSync(file, "utf8")), ...pageExamples]) {
    expect(isValid(parse(text)), text).toBe(true);
  }
  expect(isValid({ name: "t", flows: { f: { source: { topic: "in" }, kee: "id" } } })).toBe(false);
  expect(isValid({ name: "t", flows: { f: { source: { topic: "in" }, on_tie: "first" } } })).toBe(false);
});

it("shows examples that load", async () => {
  const variables = { BROKERS: "kafka:9092", KAFKA_PASSWORD: "secret" };
  expect(await problems(pageExamples[0] ?? "")).toEqual([]);
  expect(await problems(pageExamples[1] ?? "", { env: "prod", variables })).toEqual([]);
});
