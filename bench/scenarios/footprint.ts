import { runProgram } from "../../test/services/process.js";
import { cupel, mainOf, release } from "../contenders/cupel.js";
import { type Field, inTurns, noWorseThanRelease, type Scenario } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { inputFor } from "../workload/input.js";

const STARTS = 15;
const IDLE_RUNS = 2;

export const SETTLE_MS = 5000;
export const IDLE_MS = 20_000;

export const help: Scenario = {
  name: "help",
  title: "`cupel --help`",
  async run(bench) {
    for (let run = 0; run < bench.runs("cupel", STARTS); run++) {
      for (const name of ["cupel", "release"] as const) {
        bench.record(name, { wallMs: await wallMsOfNode([await mainOf(name), "--help"]) });
      }
    }
  },
  targets: (median) => [noWorseThanRelease("Start of the command", median, "help", "wallMs")],
};

export const idle: Scenario = {
  name: "idle",
  title: "Idle, with four partitions",
  async run(bench) {
    const input = await inputFor(bench.log, standardWorkload(0.01), 4);
    const field: Field = [cupel(), release()].map((contender) => [contender, IDLE_RUNS]);
    await inTurns(bench, field, (contender) =>
      Trial.run(bench, contender, input, async (trial) => {
        const tree = trial.start();
        await tree.until(async () => (await trial.committed()) >= input.messages);
        await tree.idleCpuPercent(SETTLE_MS * bench.scale);
        bench.record(contender.name, { idleCpuPercent: await tree.idleCpuPercent(IDLE_MS * bench.scale) });
      }),
    );
  },
  targets: (median) => [noWorseThanRelease("Idle load", median, "idle", "idleCpuPercent")],
};

/** A shell takes the time, because forking this large process would add to both sides and flatter the ratio. */
async function wallMsOfNode(args: readonly string[]): Promise<number> {
  const script = 'TIMEFORMAT=%3R; { time "$@" >/dev/null; } 2>&1';
  const env = { ...process.env, LC_ALL: "C" };
  return 1000 * Number(await runProgram("bash", ["-c", script, "bash", process.execPath, ...args], { env }));
}
