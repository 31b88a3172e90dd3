import { rmSync } from "node:fs";
import { expect } from "vitest";
import type { Log } from "../../../src/log/log.js";
import { openLog } from "../kafka/harness.js";
import { auditWithJava } from "./audit.js";
import { Fleet, type Member } from "./fleet.js";
import { Workload } from "./workload.js";

const NAME = "ordeal";
const PARTITIONS = 6;
/** How often `underLoad` is called. Each call sends an equal share of the workload. */
const PHASES = 8;
export const SOURCE_TOPIC = "changes";

/** Takes a broker away and brings it back. `caughtUp` waits until the group has done all that was sent. */
export type BrokerFault = (caughtUp: () => Promise<void>) => Promise<void>;

/** Puts three instances through every fault in turn, each while they work, and audits what they published. */
export async function runOrdeal(brokers: string[], brokerFault: BrokerFault) {
  const log = await openLog({ brokers });
  await log.createTopics([{ name: SOURCE_TOPIC, partitions: PARTITIONS, config: {} }]);
  const fleet = await Fleet.open({
    name: NAME,
    kafka: { brokers, session_timeout_ms: 4000 },
    flows: { items: { source: { topic: SOURCE_TOPIC, envelope: "debezium" }, key: "id" } },
  });
  const ordeal = new Ordeal(fleet, log);
  await ordeal.run(brokerFault);
  const route = await log.bounds([{ topic: `${NAME}.items.route`, partition: 0 }]);
  expect(route[0].end).toBeGreaterThan(ordeal.workload.events / 5 / PARTITIONS);
  await auditWithJava(brokers, NAME, ordeal.workload);
  return ordeal.report;
}

class Ordeal {
  readonly workload = new Workload(20_000, 10);
  readonly report: { fault: string; seconds: number; peakMegabytes: number }[] = [];
  private readonly members = new Map<string, Member>();
  private sent = 0;

  constructor(
    private readonly fleet: Fleet,
    private readonly log: Log,
  ) {}

  async run(brokerFault: BrokerFault) {
    this.start("a", "b", "c");
    await this.untilShared();

    await this.underLoad("kill -9, and a restart on the same disk", async () => {
      await this.stop("a", "SIGKILL");
      this.start("a");
    });
    let frozen: Member;
    await this.underLoad("SIGSTOP past the session timeout", async () => {
      frozen = this.remove("b");
      frozen.signal("SIGSTOP");
    });
    await this.underLoad("SIGCONT of the zombie", async () => {
      frozen.signal("SIGCONT");
      this.members.set("b", frozen);
    });
    await this.underLoad("kill -9, and a restart on a wiped disk", async () => {
      const { dataDir } = await this.stop("c", "SIGKILL");
      rmSync(dataDir, { recursive: true });
      this.start("c");
    });
    await this.underLoad("scaling up", async () => this.start("d"));
    await this.underLoad("scaling down with SIGTERM", async () => {
      const stopped = await Promise.all([this.stop("a", "SIGTERM"), this.stop("b", "SIGTERM")]);
      expect(stopped.map(({ exitCode }) => exitCode)).toEqual([0, 0]);
    });
    await this.underLoad("the return of an instance with stale state", async () => this.start("a"));
    await this.underLoad("the loss of a broker", () => brokerFault(() => this.caughtUp()));

    for (const directory of [...this.members.keys()]) {
      expect((await this.stop(directory, "SIGTERM")).exitCode).toBe(0);
    }
    expect(this.sent).toBe(this.workload.events);
  }

  /** Input is sent far faster than it is processed, so the fault strikes while the tasks are busy with it. */
  private async underLoad(fault: string, strike: () => Promise<void>) {
    const startedAtMs = Date.now();
    const from = this.sent;
    this.sent += this.workload.events / PHASES;
    await this.workload.send(this.log, SOURCE_TOPIC, PARTITIONS, from, this.sent);
    await strike();
    await this.caughtUp();
    await this.untilShared();
    const peakMegabytes = Math.max(...[...this.members.values()].map((member) => member.peakMegabytes()));
    this.report.push({ fault, seconds: (Date.now() - startedAtMs) / 1000, peakMegabytes });
  }

  private caughtUp() {
    return this.fleet.until(
      `${this.sent} records are committed`,
      async () => (await this.fleet.records()) >= this.sent,
      300,
    );
  }

  private untilShared() {
    return this.fleet.untilOwnedBy([...this.members.values()]);
  }

  private start(...directories: string[]) {
    for (const directory of directories) {
      this.members.set(directory, this.fleet.start(directory));
    }
  }

  private remove(directory: string) {
    const member = this.members.get(directory) as Member;
    this.members.delete(directory);
    return member;
  }

  private async stop(directory: string, signal: NodeJS.Signals) {
    const member = this.remove(directory);
    const exitCode = await member.stop(signal);
    return { dataDir: member.dataDir, exitCode };
  }
}
