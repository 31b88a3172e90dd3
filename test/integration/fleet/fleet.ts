import { cpSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { RetriableError } from "../../../src/errors.js";
import type { Topology } from "../../../src/flow/topology/plan.js";
import { loadTopology } from "../../../src/tools/library/load.js";
import { readStatus } from "../../../src/tools/library/operations.js";
import { folderWith } from "../../flow/topology/harness.js";
import { startService } from "../../services/process.js";

const POLL_MS = 100;

export type Member = ReturnType<Fleet["start"]>;

/** Real `cupel run` processes of one topology. They run a copy of the build, which a rebuild cannot disturb. */
export class Fleet {
  /** How long any one wait may take. */
  patienceMs = 120_000;
  nodeOptions: string[] = [];
  private readonly members: Member[] = [];

  private constructor(
    readonly folder: string,
    readonly topology: Topology,
  ) {}

  /** Status and tables are read from the data directory `a`, where that matters. */
  static async open(settings: object, folder = folderWith()) {
    await copyBuild(join(folder, "dist"));
    cpSync("package.json", join(folder, "package.json"));
    symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
    const file = join(folder, "topology.json");
    writeFileSync(file, JSON.stringify(settings));
    return new Fleet(folder, await loadTopology(file, { dataDir: join(folder, "a") }));
  }

  start(directory: string, ...args: string[]) {
    const dataDir = join(this.folder, directory);
    const command = [...this.nodeOptions, "dist/cli/main.js", "run", "topology.json", "--data-dir", dataDir, ...args];
    const logFile = join(this.folder, `${this.members.length}-${directory}.log`);
    const service = startService(process.execPath, command, logFile, { cwd: this.folder });
    const member = {
      pid: service.pid,
      directory,
      dataDir,
      isStopping: false,
      exitCode: undefined as number | null | undefined,
      output: service.output,
      ended: service.ended,
      signal: (signal: NodeJS.Signals) => member.exitCode === undefined && process.kill(service.pid, signal),
      async stop(signal: NodeJS.Signals) {
        member.isStopping = true;
        await service.stop(signal);
        return service.ended;
      },
      /** Known on Linux only. */
      peakMegabytes() {
        const file = `/proc/${service.pid}/status`;
        const kilobytes = existsSync(file) ? /VmHWM:\s*(\d+)/.exec(readFileSync(file, "utf8"))?.[1] : undefined;
        return Math.round(Number(kilobytes) / 1024);
      },
    };
    service.ended.then((code) => {
      member.exitCode = code;
    });
    onTestFinished(() => service.stop("SIGKILL"));
    this.members.push(member);
    return member;
  }

  /** Empty while the brokers do not answer. */
  async status() {
    return readStatus(this.topology).catch((error) => {
      if (error instanceof RetriableError) {
        return [];
      }
      throw error;
    });
  }

  /** The records that the tasks have committed between them. */
  async records() {
    return (await this.status()).reduce((sum, { records }) => sum + records, 0);
  }

  /** Fails with the members' logs if the time runs out, or if one of them fails. */
  async until(what: string, isSo: () => Promise<boolean> | boolean, pollMs = POLL_MS) {
    const deadline = Date.now() + this.patienceMs;
    while (!(await isSo())) {
      const hasFailure = this.members.some(
        ({ exitCode, isStopping }) => !isStopping && exitCode !== undefined && exitCode !== 0,
      );
      if (hasFailure || Date.now() > deadline) {
        const tasks = (await this.status()).map((task) => JSON.stringify(task));
        const logs = this.members.map(
          (each) =>
            `${each.directory}, process ${each.pid}, exit code ${each.exitCode}:\n${each.output().slice(-3000)}`,
        );
        throw new Error([`Waited in vain until ${what}.`, ...tasks, ...logs].join("\n"));
      }
      await sleep(pollMs);
    }
  }

  /** Every task has an owner, and the owners are exactly these. */
  untilOwnedBy(members: readonly Member[]) {
    const wanted = members
      .map(({ pid }) => pid)
      .sort()
      .join();
    return this.until(`the processes ${wanted} share the tasks`, async () => {
      const owners = (await this.status()).map(({ owner }) => owner?.split("-").at(-1) ?? "nobody");
      return [...new Set(owners)].sort().join() === wanted;
    });
  }

  /** The member is frozen during each look, so it cannot run far past the mark however slow the machine is. */
  async killAfter(member: Member, records: number, sliceMs = POLL_MS) {
    const hasReachedMark = async () => {
      member.signal("SIGSTOP");
      const hasReached = (await this.records()) >= records;
      if (!hasReached) {
        member.signal("SIGCONT");
      }
      return hasReached;
    };
    await this.until(`${records} records are committed`, hasReachedMark, sliceMs);
    const peakMegabytes = member.peakMegabytes();
    await member.stop("SIGKILL");
    return { records: await this.records(), peakMegabytes };
  }
}

/** A compiler that is at work leaves files empty for a moment. */
async function copyBuild(target: string) {
  const isEmpty = (file: string) => file.endsWith(".js") && statSync(join(target, file)).size === 0;
  const copyIsWhole = () => {
    cpSync("dist", target, { recursive: true, filter: (path) => !/\.(map|d\.ts)$/.test(path) });
    return !readdirSync(target, { recursive: true, encoding: "utf8" }).some(isEmpty);
  };
  await vi.waitUntil(copyIsWhole, { timeout: 60_000, interval: 1000 });
}
