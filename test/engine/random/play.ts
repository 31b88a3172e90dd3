import { mkdtempSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect } from "vitest";
import { forget } from "../../../src/engine/operations/forget.js";
import { requeue } from "../../../src/engine/operations/requeue.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { delay, onSimulatedClock } from "./clock.js";
import {
  expectPadded,
  expectRecomputedBronze,
  expectRecomputedSilver,
  idsWithCode,
  linesOf,
  readTables,
} from "./compare.js";
import { Ledger } from "./ledger.js";
import { csvOf, messageOf } from "./records.js";
import { iso, Rig } from "./rig.js";
import { flowOf, topicOf } from "./rules.js";
import { groupsOf } from "./scenario.js";

const BESIDE = "beside";

/** Whatever runs the flow. */
export interface Runner {
  /** Works on the input. True if it has read all of it. */
  run(losesDisk: boolean): Promise<boolean>;
  /** Reads all of the input. */
  drain(): Promise<unknown>;
  stop(): Promise<unknown>;
  /** Carries out a command that may be repeated if it fails. */
  command(action: (options: Rig["options"]) => Promise<unknown>): Promise<unknown>;
}

function oneRunAtATime(rig: Rig): Runner {
  return {
    async run(losesDisk) {
      await rig.run();
      if (losesDisk) {
        rig.loseDisk();
      }
      return true;
    },
    drain: () => rig.run(),
    stop: async () => {},
    command: (action) => action(rig.options),
  };
}

/** Takes the engine and the ledger through a scenario's steps, and compares them whenever the engine is at rest. */
class Player {
  private ledger: Ledger;
  /** As they were at the last comparison. Undefined while the engine may have work to do. */
  private tables;
  private hasRunUnfinished = false;
  /** That of the last replay beside. */
  private beside: Ledger | undefined;
  /** The silver columns that were known at the last comparison, and its time. */
  private known = { columns: [], at: "" };

  constructor(
    private readonly rig: Rig,
    private readonly runner: Runner,
    { options, rules },
    private readonly folder: string | undefined,
  ) {
    this.ledger = new Ledger(options, rules);
  }

  async send({ records }) {
    const { options } = this.ledger;
    this.tables = undefined;
    this.ledger.send(records);
    if (this.folder === undefined) {
      const placeOf = ({ source, partition, atMs }) => ({ topic: topicOf(source), partition, atMs });
      return this.rig.send(records.map((record) => ({ ...messageOf(record, options), ...placeOf(record) })));
    }
    for (const file of groupsOf(records, ({ load }) => load.id)) {
      const path = join(this.folder, `${file[0].load.id}.csv`);
      writeFileSync(path, csvOf(file.flatMap(({ row }) => row ?? [])));
      utimesSync(path, new Date(file[0].atMs), new Date(file[0].atMs));
    }
  }

  async run({ losesDisk }) {
    this.hasRunUnfinished = !(await this.runner.run(losesDisk));
    if (!this.hasRunUnfinished) {
      this.tables = await this.compare(this.ledger);
    }
  }

  async settle() {
    if (this.tables === undefined) {
      await this.runner.drain();
      this.hasRunUnfinished = false;
      this.tables = await this.compare(this.ledger);
    }
  }

  async configure({ rules }) {
    await this.settle();
    await this.runner.stop();
    this.ledger.revisions.push(rules);
    this.beside?.revisions.push(rules);
    this.known.columns = [];
    await this.rig.configure(flowOf(this.ledger.options, rules));
  }

  async requeue({ code }) {
    await this.settle();
    const { ledger, rig } = this;
    const before = this.tables.quarantine;
    const wanted = idsWithCode(before, code);
    // So that what is checked again has another time of validation.
    await delay(2);
    expect((await requeue(rig.topology, "t", { ...rig.options, code })).requeued).toBe(wanted.size);

    // A record whose place may have been pruned can stay as it was.
    const after = await readTables(rig);
    const validatedAt = (rows, id: string) => rows.find((row) => row.sys_record_id === id)?.sys_validate_at;
    const hasStayed = ({ id }) =>
      ledger.options.lateWindowMs !== undefined && validatedAt(before, id) === validatedAt(after.quarantine, id);
    const requeued = ledger.records.filter(({ id }) => wanted.has(id));
    ledger.check(requeued, hasStayed);
    this.tables = await this.compare(ledger, after);
  }

  async forget({ k }) {
    // An erased record's columns stay if it had been read, and while machines are at work nobody knows if it had.
    if (this.hasRunUnfinished && (this.known.at === "" || this.ledger.mayChangeColumns(k))) {
      await this.settle();
    }
    await this.runner.command((options) => forget(this.rig.topology, "t", JSON.stringify({ k }), options));
    this.rig.isCompacted = true;
    this.ledger.forget(k);
    this.tables = undefined;
    if (this.beside !== undefined) {
      this.beside.forget(k);
      await this.compare(this.beside, await readTables(this.rig, BESIDE));
    }
  }

  async replay({ from, inPlace }) {
    await this.settle();
    const { topology } = this.rig;
    if (inPlace) {
      await this.runner.stop();
    }
    const how = { from: { kind: from }, inPlace, as: inPlace ? undefined : BESIDE, overwrite: true };
    await this.runner.command((options) => replay(topology, "t", { ...options, ...how }));
    const ledger = this.ledger.replayed();
    const tables = await this.compare(ledger, await readTables(this.rig, how.as));
    // A load in several partitions is placed by whichever of its messages is read first, and its ids follow from that.
    const { kind, partitions } = ledger.options;
    const hasFixedIds = kind !== "loads" || partitions.every((count) => count === 1);
    if (hasFixedIds && this.ledger.revisions.length === 1 && isDeepStrictEqual(ledger.tables(), this.ledger.tables())) {
      expectSameIds(tables, this.tables);
    }
    if (inPlace) {
      [this.ledger, this.tables] = [ledger, undefined];
      this.known.columns = [];
    } else {
      this.beside = ledger;
    }
  }

  private async compare(ledger: Ledger, read?) {
    const tables = read ?? (await readTables(this.rig));
    ledger.noteTooLate(idsWithCode(tables.quarantine, "too_late"), ledger.read());
    const hasSaid = (words: string) => this.rig.logs.some((message) => message.includes(words));
    if (hasSaid("some keys may lack its delete")) {
      ledger.noteMissedSweeps(tables.bronze);
    }
    const expected = ledger.tables();
    expectRecomputedBronze(tables, expected);
    if (!hasSaid("versions that late_window has pruned keep")) {
      expectRecomputedSilver(tables, expected, ledger);
    }
    if (ledger === this.ledger) {
      expectPadded(tables.silverMessages, this.known);
      this.known = { columns: ledger.lastingColumns(), at: iso(Date.now()) };
    }
    return tables;
  }
}

/** The reference does not compute ids and hashes, but a replay must repeat them. */
function expectSameIds(replayed, live) {
  const idsOf = (rows) =>
    linesOf(rows.map((row) => ({ k: row.k, id: row.sys_version_id ?? row.sys_record_id, hash: row.sys_hash_key })));
  for (const table of ["bronze", "silver", "quarantine"]) {
    expect(idsOf(replayed[table]), `ids in ${table}`).toEqual(idsOf(live[table]));
  }
}

async function playIn(folder: string | undefined, scenario, makeRunner: (rig: Rig) => Runner) {
  const { seed, options, rules, steps } = scenario;
  const rig = await Rig.open(flowOf(options, rules), { partitions: options.partitions[0], baseDir: folder });
  const topics = options.partitions.map((partitions, source) => ({ name: topicOf(source), partitions, config: {} }));
  await rig.log.createTopics(topics.slice(1));
  const runner = makeRunner(rig);
  const player = new Player(rig, runner, scenario, folder);
  for (const [index, step] of [...steps, { do: "settle" }].entries()) {
    await player[step.do](step).catch((error) => {
      error.message = `seed ${seed}, step ${index} (${step.do}): ${error.message}\n${JSON.stringify(options)}`;
      throw error;
    });
  }
  await runner.stop();
  return rig;
}

/** Throws unless the tables always equal the recomputation, and every event follows from those before it. */
export async function play(scenario, makeRunner = oneRunAtATime) {
  if (scenario.options.kind !== "files") {
    return onSimulatedClock(() => playIn(undefined, scenario, makeRunner));
  }
  const folder = mkdtempSync(join(tmpdir(), "cupel-random-"));
  return playIn(folder, scenario, makeRunner).finally(() => rmSync(folder, { recursive: true }));
}
