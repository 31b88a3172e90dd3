import { setTimeout as sleep } from "node:timers/promises";
import type { Contender } from "../contenders/contender.js";
import { cupel, release } from "../contenders/cupel.js";
import { kafkaStreams } from "../contenders/peers.js";
import { eventOf } from "../read-output.js";
import { quantile } from "../results.js";
import { type Bench, inTurns, noWorseThanRelease, type Scenario } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { type Feeder, withFeeder } from "../workload/input.js";

const EVENTS_PER_MS = 2;
const TICK_MS = 5;
const WARM_UP_EVENTS = 30_000;
const MEASURED_EVENTS = 40_000;
const RECEIVED_AT = /"sys_received_at":"([^"]+)"/;

export const latency: Scenario = {
  name: "latency",
  title: "From input to committed silver at 2,000 events/s",
  run: (bench) =>
    inTurns(
      bench,
      [
        [cupel(), 2],
        [release(), 2],
        [kafkaStreams(), 1],
      ],
      (contender) => measure(bench, contender),
    ),
  targets: (median) => [
    noWorseThanRelease("Latency: p50", median, "latency", "p50Ms"),
    noWorseThanRelease("Latency: p99", median, "latency", "p99Ms"),
  ],
};

async function measure(bench: Bench, contender: Contender): Promise<void> {
  const warmUp = Math.ceil(WARM_UP_EVENTS * bench.scale);
  const measured = Math.ceil(MEASURED_EVENTS * bench.scale);
  // The backlog makes the compilers do their work, and the paced events after it let the contender settle.
  const paced = Math.ceil(warmUp / 3);
  const workload = standardWorkload((warmUp + paced + measured) / 1e6);
  await withFeeder(bench.log, workload, (feeder) =>
    Trial.run(bench, contender, feeder, async (trial) => {
      await feeder.feed(warmUp);
      const tree = trial.start();
      const caughtUp = (): Promise<void> => tree.until(async () => (await trial.committed()) >= feeder.messages);
      await caughtUp();
      const silver = new SilverWatch(trial, Date.now() + paced / EVENTS_PER_MS);
      await silver.skipBacklog();
      const feeding = pace(feeder, paced + measured).then(caughtUp);
      const latenciesMs = await silver.latenciesUntil(feeding);
      // Duplicates open no version, and are a tenth of the events.
      if (latenciesMs.length < 0.75 * measured) {
        throw new Error(`${contender.name} opened only ${latenciesMs.length} versions for ${measured} events.`);
      }
      bench.record(contender.name, { p50Ms: quantile(latenciesMs, 0.5), p99Ms: quantile(latenciesMs, 0.99) });
    }),
  );
}

/** A write is stamped with the time that its oldest event was due, so a stalled feeder cannot hide a delay. */
async function pace(feeder: Feeder, events: number): Promise<void> {
  const startedAtMs = Date.now();
  let sent = 0;
  while (sent < events) {
    const tick = sleep(TICK_MS);
    const due = Math.min(events, (Date.now() - startedAtMs) * EVENTS_PER_MS);
    await feeder.feed(due - sent, startedAtMs + Math.floor(sent / EVENTS_PER_MS));
    sent = due;
    await tick;
  }
}

/** Reads silver as a consumer of committed messages. A row's `sys_received_at` is its input's timestamp. */
class SilverWatch {
  private offset: number = 0;

  constructor(
    private readonly trial: Trial,
    private readonly measuredFromMs: number,
  ) {}

  async skipBacklog(): Promise<void> {
    const { log, silverTopic } = this.trial.job;
    const [bounds] = await log.bounds([{ topic: silverTopic, partition: 0 }]);
    this.offset = bounds?.end ?? 0;
  }

  async latenciesUntil(feeding: Promise<void>): Promise<number[]> {
    let isFeeding = true;
    const latenciesMs: number[] = [];
    const reading = async (): Promise<void> => {
      let hasMoved = true;
      while (isFeeding || hasMoved) {
        hasMoved = await this.readInto(latenciesMs);
      }
    };
    const fed = feeding.finally(() => {
      isFeeding = false;
    });
    await Promise.all([fed, reading()]);
    return latenciesMs;
  }

  private async readInto(latenciesMs: number[]): Promise<boolean> {
    const { log, silverTopic } = this.trial.job;
    const { offset } = this;
    const [fetched] = await log.fetch([{ topic: silverTopic, partition: 0, offset }], { waitMs: 500, maxBytes: 8e6 });
    const seenAtMs = Date.now();
    for (const message of fetched?.messages.filter((each) => eventOf(each) === "open") ?? []) {
      const sentAtMs = Date.parse(RECEIVED_AT.exec(String(message.value))?.[1] ?? "");
      if (sentAtMs >= this.measuredFromMs) {
        latenciesMs.push(seenAtMs - sentAtMs);
      }
    }
    this.offset = fetched?.nextOffset ?? offset;
    return this.offset > offset;
  }
}
