import { rmSync } from "node:fs";
import { cupel, dataFolder } from "../contenders/cupel.js";
import type { ProcessTree } from "../process-tree.js";
import { repeat, type Scenario } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { type Feeder, withFeeder } from "../workload/input.js";

const BURST_EVENTS = 30_000;

/** The time includes the restart, and the group's wait for the dead member's session to expire. */
export const recovery: Scenario = {
  name: "recovery",
  title: "After `kill -9` with 1M keys",
  run: (bench) =>
    repeat(bench, async () => {
      const keys = Math.round(1_000_000 * bench.scale);
      const burst = Math.ceil(BURST_EVENTS * bench.scale);
      const workload = { ...standardWorkload(1), keys, events: keys + 4 * burst, duplicateShare: 0, deleteShare: 0 };
      await withFeeder(bench.log, workload, (feeder) =>
        Trial.run(bench, cupel(), feeder, async (trial) => {
          await feeder.feed(keys);
          let tree = trial.start();
          for (const label of ["Disk kept", "Disk lost"]) {
            await killAtWork(trial, tree, feeder, burst);
            const killedAtMs = performance.now();
            if (label === "Disk lost") {
              rmSync(dataFolder(trial.job), { recursive: true });
            }
            tree = trial.start();
            await untilFirstCommit(trial, tree, feeder, burst);
            const { peakMemoryMb } = tree.usage();
            bench.record(label, { recoverySeconds: (performance.now() - killedAtMs) / 1000, peakMemoryMb });
          }
        }),
      );
    }),
};

async function killAtWork(trial: Trial, tree: ProcessTree, feeder: Feeder, burst: number): Promise<void> {
  const before = feeder.messages;
  await tree.until(async () => (await trial.committed()) >= before);
  await feeder.feed(burst);
  await tree.until(async () => (await trial.committed()) > before);
  await tree.kill();
}

async function untilFirstCommit(trial: Trial, tree: ProcessTree, feeder: Feeder, burst: number): Promise<void> {
  // The broker may still complete a commit of the dead process. No new process can commit this soon.
  await tree.until(() => performance.now() - tree.startedAtMs > 300);
  const before = await trial.committed();
  await feeder.feed(burst);
  await tree.until(async () => (await trial.committed()) > before);
}
