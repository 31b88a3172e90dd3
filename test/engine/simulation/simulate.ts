import { type Run, startRun } from "../../../src/engine/run.js";
import { MemoryStores } from "../../../src/engine/state/memory-store.js";
import { RetriableError } from "../../../src/errors.js";
import type { MemoryLog } from "../../../src/log/memory/memory-log.js";
import { delay } from "../random/clock.js";
import { play, type Runner } from "../random/play.js";
import { Random } from "../random/random.js";
import type { Rig } from "../random/rig.js";
import { makeScenario, TOPIC_KINDS } from "../random/scenario.js";
import { type Fault, Process } from "./faults.js";

const FAULT_CHANCE = 0.04;

interface Machine {
  disk: MemoryStores;
  process?: Process;
  run?: Promise<Run | undefined>;
}

/** Three machines run the real tasks on a simulated log, disk and clock, all decided by the seed. */
class Simulation implements Runner {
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

  async run() {
    await this.disturb(this.random.pick(this.machines));
    if (this.machines.every((machine) => machine.process === undefined)) {
      this.start(this.random.pick(this.machines));
    }
    await delay(this.random.below(30) * 10);
    return false;
  }

  async drain() {
    this.isCalm = true;
    await (await startRun(this.rig.topology, { ...this.rig.options, once: true, instance: "last" })).done;
    this.isCalm = false;
  }

  async stop() {
    this.isCalm = true;
    await Promise.all(this.machines.map((machine) => this.stopMachine(machine)));
    await Promise.all(this.runs);
    this.isCalm = false;
  }

  /** The command is as slow as the machines, and some of its commits go unanswered. */
  async command(action) {
    const strikes = (fault: Fault) => fault.startsWith("unknown outcome") && this.random.chance(FAULT_CHANCE);
    const process = new Process(this.random, strikes, { onCrash() {}, onPause: () => () => {} });
    try {
      await action({ ...this.rig.options, log: process.wrapLog(this.log) });
    } catch (error) {
      if (!(error instanceof RetriableError)) {
        throw error;
      }
      this.count("interrupted command");
      await this.command(action);
    }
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
      await this.stopMachine(machine);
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

  private async stopMachine(machine: Machine) {
    await (await machine.run)?.stop();
    machine.process = undefined;
  }

  private count(event: string) {
    this.struck.set(event, (this.struck.get(event) ?? 0) + 1);
    return true;
  }
}

export function scenarioOf(seed: number) {
  return makeScenario(seed, { size: 30, kinds: TOPIC_KINDS, deliveries: 8 });
}

/** Throws unless the scenario ends in the undisturbed tables, with every event once. Counts its faults in `struck`. */
export function simulate(scenario, struck = new Map<string, number>()) {
  return play(scenario, (rig) => new Simulation(new Random(scenario.seed), rig.log as MemoryLog, rig, struck));
}
