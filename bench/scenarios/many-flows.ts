import { freePort } from "../../test/services/process.js";
import { onboarded } from "../onboarding.js";
import { type Field, inTurns, noWorseThanRelease, type Scenario } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { withFeeder } from "../workload/input.js";
import { IDLE_MS, SETTLE_MS } from "./footprint.js";

const RUNS = 2;

export const manyFlows: Scenario = {
  name: "flows",
  title: "An onboarding file of 200 flows",
  async run(bench) {
    const port = await freePort();
    const field: Field = (["cupel", "release"] as const).map((name) => [
      onboarded(name, Math.ceil(200 * bench.scale), ["--metrics", `${port}`]),
      RUNS,
    ]);
    await inTurns(bench, field, (contender) =>
      withFeeder(bench.log, standardWorkload(0), (input) =>
        Trial.run(bench, contender, input, async (trial) => {
          const tree = trial.start();
          await tree.until(() => isReady(port));
          const readySeconds = (performance.now() - tree.startedAtMs) / 1000;
          await tree.idleCpuPercent(SETTLE_MS * bench.scale);
          const idleCpuPercent = await tree.idleCpuPercent(IDLE_MS * bench.scale);
          bench.record(contender.name, { readySeconds, idleCpuPercent, peakMemoryMb: tree.usage().peakMemoryMb });
        }),
      ),
    );
  },
  targets: (median) => [
    noWorseThanRelease("200 flows: until ready", median, "flows", "readySeconds"),
    noWorseThanRelease("200 flows: idle load", median, "flows", "idleCpuPercent"),
  ],
};

export async function isReady(port: number): Promise<boolean> {
  try {
    const response = await fetch(`http://127.0.0.1:${port}/ready`);
    await response.arrayBuffer();
    return response.ok;
  } catch {
    return false;
  }
}
