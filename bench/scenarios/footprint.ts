import { execFileSync } from "node:child_process";
import { CUPEL_MAIN, cupel } from "../contenders/cupel.js";
import { atMost, repeat, type Scenario, under } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { inputFor } from "../workload/input.js";

const HELP = "`cupel --help`";
const BARE = "`node -e 0`";
const STARTS = 15;

export const SETTLE_MS = 5000;
export const IDLE_MS = 20_000;

export const help: Scenario = {
  name: "help",
  title: "Start of the command",
  async run(bench) {
    for (let run = 0; run < bench.runs("cupel", STARTS); run++) {
      for (const [label, args] of Object.entries({ [HELP]: [CUPEL_MAIN, "--help"], [BARE]: ["-e", "0"] })) {
        const startedAtMs = performance.now();
        execFileSync(process.execPath, args);
        bench.record(label, { wallMs: performance.now() - startedAtMs });
      }
    }
  },
  targets: (median) => [
    atMost(`${HELP} against ${BARE}`, median("help", HELP, "wallMs") / median("help", BARE, "wallMs"), 2, "×"),
  ],
};

export const idle: Scenario = {
  name: "idle",
  title: "Idle, with four partitions",
  run: (bench) =>
    repeat(bench, async () => {
      const input = await inputFor(bench.log, standardWorkload(0.01), 4);
      await Trial.run(bench, cupel(), input, async (trial) => {
        const tree = trial.start();
        await tree.until(async () => (await trial.committed()) >= input.messages);
        await tree.idleCpuPercent(SETTLE_MS * bench.scale);
        bench.record("cupel", { idleCpuPercent: await tree.idleCpuPercent(IDLE_MS * bench.scale) });
      });
    }),
  targets: (median) => [under("Idle: share of a core", median("idle", "cupel", "idleCpuPercent"), 2, "%")],
};
