import { readdirSync, readFileSync } from "node:fs";
import type { Profiler } from "node:inspector";
import { join } from "node:path";
import { temporaryFolder } from "../test/services/process.js";
import { cupel } from "./contenders/cupel.js";
import { type Broker, Trial } from "./trial.js";

const SHOWN = 40;

/** Runs Cupel alone through a topic under `--cpu-prof`, and prints where the time went. */
export async function profile(broker: Broker, topic: string): Promise<void> {
  const partitions = (await broker.log.describeTopics([topic])).get(topic)?.partitions;
  if (partitions === undefined) {
    throw new Error(`The topic ${topic} does not exist. Give --profile no topic to have one generated.`);
  }
  const folder = temporaryFolder("profile");
  const contender = cupel({ nodeArguments: ["--cpu-prof", `--cpu-prof-dir=${folder}`], runArguments: ["--once"] });
  await Trial.run(broker, contender, { topic, partitions }, async (trial) => {
    const tree = await trial.runToEnd();
    const wallSeconds = (performance.now() - tree.startedAtMs) / 1000;
    const { cpuSeconds, peakMemoryMb } = tree.usage();
    console.log(`${tree.output()}${wallSeconds.toFixed(1)} s, ${cpuSeconds} s of CPU, ${peakMemoryMb.toFixed(0)} MB`);
  });
  for (const file of readdirSync(folder).map((name) => join(folder, name))) {
    printSelfTimes(JSON.parse(readFileSync(file, "utf8")));
    console.log(`The profile is in ${file}`);
  }
}

function printSelfTimes({ nodes }: Profiler.Profile): void {
  const hits = new Map<string, number>();
  for (const { callFrame, hitCount = 0 } of nodes) {
    const place =
      callFrame.url && `${callFrame.url.replace(/^.*\/(dist|node_modules)\//, "")}:${callFrame.lineNumber + 1}`;
    const name = `${callFrame.functionName || "(anonymous)"} ${place}`;
    hits.set(name, (hits.get(name) ?? 0) + hitCount);
  }
  const total = [...hits.values()].reduce((sum, count) => sum + count, 0);
  for (const [name, count] of [...hits].sort(([, left], [, right]) => right - left).slice(0, SHOWN)) {
    console.log(`${((100 * count) / total).toFixed(1).padStart(5)}%  ${name}`);
  }
}
