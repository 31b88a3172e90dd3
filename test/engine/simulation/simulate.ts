import { vi } from "vitest";
import { type Run, startRun } from "../../../src/engine/run.js";
import { MemoryStores } from "../../../src/engine/state/memory-store.js";
import { RetriableError } from "../../../src/errors.js";
import { MemoryLog } from "../../../src/log/memory/memory-log.js";
import { Random } from "../random/random.js";
import { deliveriesOf, expectReferenceTables } from "../random/reference.js";
import { Rig, START_MS } from "../random/rig.js";
import { makeScenario } from "../random/scenario.js";
import { delay, type Fault, Process } from "./faults.js";

const FAULT_CHANCE = 0.04;
const MAX_TIMERS = 200_000;

interface Machine {
  disk: MemoryStores;
  process?: Process;
  run?: Promise<Run | undefined>;
}

/** Three machines run the real tasks on a simulated log, disk and clock, all decided by the seed. */
class Simulation {
  private readonly machines: Machine[] = [0, 1, 2].map(() => ({ disk: new MemoryStores() }));
  private readonly runs: Promise<unknown>[] = [];
  private isCalm = false;
  private processCount = 0;

  constructor(
    private readonly random: Random,
    private readonly log: MemoryLog,
    private readonly rig: Rig,
    private readonly struck: Map<string, number>,
  ) {}

  async play(deliveries) {
    for (const delivery of deliveries) {
      await this.rig.send(delivery);
      await this.disturb(this.random.pick(this.machines));
      if (this.machines.every((machine) => machine.process === undefined)) {
        this.start(this.random.pick(this.machines));
      }
      await delay(this.random.below(30) * 10);
    }
    this.isCalm = true;
    await (await startRun(this.rig.topology, { ...this.rig.options, once: true, instance: "last" })).done;
    await Promise.all(this.machines.map((machine) => this.stop(machine)));
    await Promise.all(this.runs);
  }

  private async disturb(machine: Machine) {
    if (machine.process === undefined) {
      if (this.random.chance(0.25)) {
        machine.disk = new MemoryStores();
        this.count("lost disk");
      }
      this.start(machine);
    } else if (this.random.chance(0.3)) {
      this.count("clean stop");
      await this.stop(machine);
    } else if (this.random.chance(0.2) && (await this.log.describeTopics(["rig.t.changelog"])).size > 0) {
      this.count("compaction");
      await this.log.compact("rig.t.changelog");
    }
  }

  private start(machine: Machine) {
    const instance = `process-${++this.processCount}`;
    const strikes = (fault: Fault) => !this.isCalm && this.random.chance(FAULT_CHANCE) && this.count(fault);
    const process = new Process(this.random, strikes, {
      onCrash: () => {
        this.log.expel("rig", instance);
        machine.process = machine.process === process ? undefined : machine.process;
        // It can no longer reach the log or the disk, so this only ends its timers.
        run.then((started) => started?.stop()).catch(() => {});
      },
      onPause: () => {
        this.log.expel("rig", instance);
        return () => process.isDead || this.log.readmit("rig", instance);
      },
    });
    const options = {
      log: process.wrapLog(this.log),
      logger: this.rig.logger,
      state: process.wrapStores(machine.disk),
      instance,
    };
    const run = startRun(this.rig.topology, options).catch((error) =>
      error instanceof RetriableError ? undefined : Promise.reject(error),
    );
    Object.assign(machine, { process, run });
    const ended = run.then((started) => started?.done);
    ended.catch(() => {});
    this.runs.push(ended);
  }

  private async stop(machine: Machine) {
    await (await machine.run)?.stop();
    machine.process = undefined;
  }

  private count(event: string) {
    this.struck.set(event, (this.struck.get(event) ?? 0) + 1);
    return true;
  }
}

/** Throws unless the seed ends in the undisturbed tables, with every event once. Counts its faults in `struck`. */
export async function simulate(seed: number, struck = new Map<string, number>()) {
  const scenario = makeScenario(seed, 30);
  const random = new Random(seed);
  vi.useFakeTimers({ now: START_MS + 86_400_000, toFake: ["setTimeout", "clearTimeout", "setImmediate", "Date"] });
  try {
    const log = new MemoryLog();
    const rig = await Rig.open(scenario.flow, { log, partitions: scenario.partitions });
    const simulation = new Simulation(random, log, rig, struck);
    await onSimulatedClock(simulation.play(deliveriesOf(scenario, random, 8)), seed);
    await onSimulatedClock(expectReferenceTables(rig, scenario), seed);
    return rig;
  } finally {
    vi.clearAllTimers();
    vi.useRealTimers();
  }
}

async function onSimulatedClock(work: Promise<unknown>, seed: number) {
  let isSettled = false;
  const settled = work.finally(() => {
    isSettled = true;
  });
  settled.catch(() => {});
  for (let timers = 0; !isSettled; timers++) {
    if (timers > MAX_TIMERS) {
      throw new Error(`Seed ${seed} does not come to an end.`);
    }
    await vi.advanceTimersToNextTimerAsync();
  }
  await settled.catch((error) => Promise.reject(Object.assign(error, { message: `seed ${seed}: ${error.message}` })));
}
