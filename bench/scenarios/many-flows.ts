import { freePort } from "../../test/services/process.js";
import { cupel } from "../contenders/cupel.js";
import { repeat, type Scenario } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { withFeeder } from "../workload/input.js";
import { IDLE_MS, SETTLE_MS } from "./footprint.js";
import { RULES_AND_SELECT } from "./variants.js";

export const manyFlows: Scenario = {
  name: "flows",
  title: "200 flows in one instance",
  run: (bench) =>
    repeat(bench, () =>
      withFeeder(bench.log, standardWorkload(0), async (input) => {
        const flow = { source: { topic: input.topic, envelope: "debezium" }, ...RULES_AND_SELECT.flow };
        const flows = Array.from({ length: Math.ceil(200 * bench.scale) }, (_, index) => [`table_${index}`, flow]);
        const port = await freePort();
        const contender = cupel({
          topology: { flows: Object.fromEntries(flows) },
          runArguments: ["--metrics", `${port}`],
        });
        await Trial.run(bench, contender, input, async (trial) => {
          const tree = trial.start();
          await tree.until(() => isReady(port));
          const readySeconds = (performance.now() - tree.startedAtMs) / 1000;
          await tree.idleCpuPercent(SETTLE_MS * bench.scale);
          const idleCpuPercent = await tree.idleCpuPercent(IDLE_MS * bench.scale);
          bench.record("cupel", { readySeconds, idleCpuPercent, peakMemoryMb: tree.usage().peakMemoryMb });
        });
      }),
    ),
};

async function isReady(port: number): Promise<boolean> {
  try {
    const response = await fetch(`http://127.0.0.1:${port}/ready`);
    await response.arrayBuffer();
    return response.ok;
  } catch {
    return false;
  }
}
