import { globSync } from "tinyglobby";
import { expect, it } from "vitest";
import { loadTopology } from "../../../src/tools/library/load.js";
import { resultText } from "../../../src/tools/testing/report.js";
import { findTestFiles, runTestFile } from "../../../src/tools/testing/run-tests.js";

const EXAMPLES = globSync("topologies/{*/topology,*/onboarding,presets/*}.yaml", { ignore: "**/*.test.yaml" });

it.each(EXAMPLES)("%s is valid and passes its tests", async (file) => {
  const topology = await loadTopology(file, {
    inspect: true,
    offline: true,
    env: file.includes("onboarding") ? "dev" : undefined,
  });
  const results: string[] = [];
  for (const testFile of await findTestFiles(file)) {
    for await (const result of runTestFile(topology, testFile)) {
      results.push(resultText(result));
    }
  }
  expect(results.length).toBeGreaterThan(0);
  expect(results.filter((text) => !text.startsWith("ok")).join("")).toBe("");
});
