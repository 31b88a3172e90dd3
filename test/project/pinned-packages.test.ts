import { readFileSync } from "node:fs";
import { expect, it } from "vitest";

const read = (path: string) => JSON.parse(readFileSync(new URL(`../../${path}`, import.meta.url), "utf8"));

// Cupel uses these below their public API. Before you change a version here, check what the named code relies on.
it.each([
  ["kafkajs", "2.2.4", "src/log/kafka/kafkajs.ts"],
  ["@kafkajs/confluent-schema-registry", "3.9.0", "src/formats/registry/rest-client.ts"],
  ["avsc", "5.7.9", "src/formats/avro/binary.ts"],
  ["hyparquet", "1.35.0", "src/formats/parquet/column-cursor.ts and chunk-cells.ts"],
  ["hyparquet-writer", "0.17.0", "src/formats/parquet/write-parquet.ts and chunks.ts"],
  ["level", "10.0.0", "src/engine/state/level-database.ts"],
  ["abstract-level", "3.1.1", "src/engine/state/level-database.ts"],
  ["classic-level", "3.0.0", "src/engine/state/level-database.ts and level-tables.ts"],
])("%s is pinned to %s, for the sake of %s", (name, version) => {
  expect([read("package.json").dependencies[name], read(`node_modules/${name}/package.json`).version]).toEqual([
    version,
    version,
  ]);
});

it("level runs on the pinned packages, and not on copies of its own", () => {
  const paths = Object.keys(read("package-lock.json").packages).filter((path) =>
    /(abstract|classic)-level$/.test(path),
  );
  expect(paths).toEqual(["node_modules/abstract-level", "node_modules/classic-level"]);
});
