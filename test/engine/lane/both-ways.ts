import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { expect, vi } from "vitest";
import { RouteEntrance, TopicEntrance } from "../../../src/engine/lane/index.js";
import { Batch } from "../../../src/engine/task/batch.js";
import { EVENT_HEADER, FLAGS_HEADER, ORIGIN_HEADER, SCHEMA_HEADER, TABLE_HEADER } from "../../../src/flow/headers.js";
import { EmbeddedLog } from "../../../src/log/embedded/embedded-log.js";
import type { Log } from "../../../src/log/log.js";
import { messagesOf } from "../../../src/log/scan.js";
import { collect } from "../../../src/values/collections.js";
import { Random } from "../random/random.js";
import { stateIn } from "../state/changelog.js";

const HEADERS = [EVENT_HEADER, FLAGS_HEADER, SCHEMA_HEADER, ORIGIN_HEADER, TABLE_HEADER];

type Work = () => Promise<{ log: Log; logs: string[] }>;

/** How many records took each way, with the lane on. */
export class Ways {
  fromTopic = 0;
  fromRoute = 0;
  afterDecoding = 0;
  readonly exits = new Set<string>();
}

/** The work must be on a simulated clock. Throws unless it has the same outcome with the lane on and off. */
export async function expectSameBothWays(name: string, work: Work, ways = new Ways()) {
  const waysWhenOff = new Ways();
  const off = await outcomeOf(work, "off", waysWhenOff);
  const on = await outcomeOf(work, "on", ways);
  expect(waysWhenOff.fromTopic + waysWhenOff.fromRoute + waysWhenOff.afterDecoding).toBe(0);
  expect([...on.keys()], name).toEqual([...off.keys()]);
  for (const [part, expected] of off) {
    const lines = on.get(part);
    const firstOther = expected.findIndex((line, index) => line !== lines[index]);
    const index = firstOther < 0 ? expected.length : firstOther;
    expect(lines[index], `${name}: ${part}, number ${index}`).toBe(expected[index]);
  }
  return ways;
}

async function outcomeOf(work: Work, lane: "on" | "off", ways: Ways) {
  vi.stubEnv("CUPEL_LANE", lane);
  const spies = [
    ...pinChance(),
    // The route topic is compared too.
    vi.spyOn(EmbeddedLog.prototype, "trim").mockResolvedValue(),
  ];
  const commits = vi.spyOn(Batch.prototype, "encode");
  const fromTopic = vi.spyOn(TopicEntrance.prototype, "takeRun");
  const fromRoute = vi.spyOn(RouteEntrance.prototype, "takeRun");
  try {
    const { log, logs } = await work();
    const batches = commits.mock.contexts as Batch[];
    ways.fromTopic += countTaken(fromTopic);
    ways.fromRoute += countTaken(fromRoute);
    for (const { laneExits } of batches.map(({ counts }) => counts)) {
      ways.afterDecoding += laneExits.decoding ?? 0;
      Object.keys(laneExits).map((exit) => ways.exits.add(exit));
    }
    return new Map([["warnings", logs.toSorted()], ...(await contentsOf(log)), ["commits", batches.map(summaryOf)]]);
  } finally {
    for (const spy of [...spies, commits, fromTopic, fromRoute]) {
      spy.mockRestore();
    }
    syncBuiltinESMExports();
    vi.unstubAllEnvs();
  }
}

/** The ids of runs and of changelogs, and the waits between retries. */
function pinChance() {
  const random = new Random(1);
  const randomBytes = (size: number) => Buffer.from(Array.from({ length: size }, () => random.below(256)));
  const spies = [
    vi.spyOn(crypto, "randomBytes").mockImplementation(randomBytes),
    vi.spyOn(Math, "random").mockReturnValue(0.5),
  ];
  syncBuiltinESMExports();
  return spies;
}

/** A tombstone is no record. */
function countTaken({ mock }) {
  const taken = mock.calls.flatMap(([items, first], index) => items.slice(first, first + mock.results[index].value));
  return taken.filter((item) => (item.message ?? item).value !== null).length;
}

function summaryOf({ counts, newestCommittedAt, lastFault }: Batch) {
  const rules = Object.entries(counts.rules).sort();
  return JSON.stringify({ ...counts, rules, laneExits: undefined, newestCommittedAt, lastFault });
}

/** By partition, the state last. Latin-1 keeps every byte apart. */
async function contentsOf(log: Log) {
  const tables = new Map<string, string[]>();
  const states = new Map<string, string[]>();
  const topics = (await log.listTopics()).filter((topic) => !topic.endsWith(".health")).sort();
  for (const [topic, { partitions }] of await log.describeTopics(topics)) {
    for (let partition = 0; partition < partitions; partition++) {
      const messages = (await collect(messagesOf(log, { topic, partition }))).flat();
      if (topic.includes(".changelog")) {
        states.set(`${topic}/${partition}`, [...stateIn(messages)].map((entry) => entry.join(" = ")).sort());
      } else {
        const hasLaneKeys = topic.includes(".route");
        const partsOf = (message) => [
          hasLaneKeys ? null : message.key,
          message.value,
          ...HEADERS.map((name) => message.header(name)),
        ];
        const lineOf = (message) =>
          partsOf(message)
            .map((part) => part?.toString("latin1") ?? "(none)")
            .join(" | ");
        const lines = messages.map(lineOf);
        // A commit announces its schemas in the order in which it met them, and the general path lets records wait.
        const isSchema = (line) => topic.endsWith(".control") && line.includes('"type":"schema"');
        const schemas = lines.filter(isSchema).sort();
        tables.set(
          `${topic}/${partition}`,
          lines.map((line) => (isSchema(line) ? schemas.shift() : line)),
        );
      }
    }
  }
  return [...tables, ...states];
}
