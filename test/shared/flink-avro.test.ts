import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { silentLogger } from "../../src/logger.js";
import { openSource } from "../../src/sources/open.js";
import { sourceSettings } from "../../src/sources/settings.js";
import { startFaultyRegistry } from "../formats/avro/faulty-registry.js";

const SCHEMA_ID = 81;
const read = (name: string) => readFileSync(new URL(`../../../shared/vectors/flink-avro/${name}`, import.meta.url));

test("Flink's Debezium Avro samples are an insert, an update and a delete of one row", async () => {
  const registry = await startFaultyRegistry();
  for (let id = 1; id < SCHEMA_ID; id++) {
    registry.add("other", { schema: JSON.stringify({ type: "fixed", name: "Other", size: id }) });
  }
  registry.add("person-value", { schema: String(read("debezium-test-schema.json")) });
  const { decoder } = await openSource(
    sourceSettings.parse({ topic: "person", format: "avro", envelope: "debezium" }),
    {
      baseDir: ".",
      key: ["id"],
      expectedColumns: [],
      schemaRegistry: { url: registry.url },
      logger: silentLogger,
    },
  );
  const inputs = ["insert", "update", "delete"].map((name) => ({
    key: null,
    value: read(`debezium-avro-${name}.avro`),
  }));
  await decoder.prepare(inputs);
  expect(inputs.flatMap((input) => decoder.decode(input))).toMatchObject([
    { operation: "upsert", inserts: true, row: { id: 1 } },
    { operation: "upsert", row: { id: 1, name: "zhangsan", weight: 21.799999237060547 } },
    { operation: "delete", row: { id: 1 } },
  ]);
});
