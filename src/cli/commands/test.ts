import { parse } from "node:path";
import { CupelError, UsageError } from "../../errors.js";
import { resultText } from "../../tools/testing/report.js";
import { findTestFiles, runTestFile } from "../../tools/testing/run-tests.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

export default async function test(invocation: Invocation): Promise<void> {
  const [topologyFile = "", ...named] = invocation.args.filter((arg) => arg !== undefined);
  const topology = await topologyOf(invocation, { offline: true });
  const files = named.length > 0 ? named : await findTestFiles(topologyFile);
  if (files.length === 0) {
    throw new UsageError(
      `There are no tests. Write them in ${parse(topologyFile).name}.test.yaml, beside the topology.`,
    );
  }
  const counts = { passed: 0, failed: 0 };
  for (const file of files) {
    for await (const result of runTestFile(topology, file)) {
      counts[result.failure === undefined ? "passed" : "failed"]++;
      await writeOutput(resultText(result));
    }
  }
  await writeOutput(`${counts.passed} passed, ${counts.failed} failed\n`);
  if (counts.failed > 0) {
    throw new CupelError("Some tests failed.");
  }
}
