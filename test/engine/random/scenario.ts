import { taskOfKey } from "../../../src/flow/keys.js";
import { Random } from "./random.js";
import { randomRecords } from "./records.js";
import { START_MS } from "./rig.js";
import { randomRules } from "./rules.js";

export const TOPIC_KINDS = ["feed", "feed", "feed", "loads", "loads", "debezium", "debezium", "debezium", "debezium"];

/**
 * A random flow, and what happens to it. It is plain data: `options` are the settings that never change, `rules` the
 * first of those that do, and `steps` the deliveries and commands in their order.
 */
export function makeScenario(
  seed: number,
  { size = 60, kinds = [...TOPIC_KINDS, "files"], truncateChance = 0.04, deliveries = undefined } = {},
) {
  const random = new Random(seed);
  const options = randomOptions(random, random.pick(kinds), truncateChance);
  const rules = randomRules(random, options);
  const records = randomRecords(random, size, options);
  spread(records, random, options);
  const cut = options.kind === "files" ? wholeFiles : unevenPartitions;
  const steps = randomSteps(random, options, cut(records, random, deliveries ?? 1 + random.below(5)));
  return { seed, options, rules, steps };
}

function randomOptions(random: Random, kind: string, truncateChance: number) {
  const hasLoads = kind === "loads" || kind === "files";
  const sources = kind === "files" ? 1 : random.pick([1, 1, 1, 2, 3]);
  const hasSchemas = kind === "feed" && random.chance(0.2);
  const windowsMs = hasLoads ? [2 * 86_400_000] : [4000, 10_000, 25_000];
  return {
    kind,
    truncateChance,
    keys: [..."abcde"].slice(0, random.pick([1, 2, 5])),
    partitions: Array.from({ length: sources }, () => (kind === "files" ? 1 : random.pick([1, 2, 3]))),
    tasks: random.pick([1, 2, 3]),
    messageKey: random.pick(["flow", "flow", "none", "other"]),
    isSequenced: !hasLoads && random.chance(kind === "feed" ? 0.7 : 0.4),
    isFull: hasLoads && random.chance(0.6),
    hasModified: kind !== "debezium" && random.chance(0.5),
    hasSchemas,
    strategy: random.pick(["historize", "historize", "historize", "upsert", "append"]),
    deletes: random.pick(["mark", "remove", "ignore"]),
    onTie: random.pick(["conflict", "last"]),
    tracksU: random.chance(0.6),
    fillsNulls: random.pick([false, false, false, false, ["v"], true]),
    expands: random.chance(0.7),
    shrinks: random.chance(hasSchemas || kind === "files" ? 0.5 : 0.05),
    lateWindowMs: random.chance(0.2) ? random.pick(windowsMs) : undefined,
  };
}

/** Gives each record a timestamp and a partition. Unless they order schemas, timestamps may repeat or go backwards. */
function spread(records, random: Random, { partitions, messageKey, hasSchemas }) {
  let atMs = START_MS;
  for (const record of records) {
    atMs += hasSchemas ? 1000 : random.pick([0, 1000, 1000, 1000]);
    record.atMs = !hasSchemas && random.chance(0.05) ? atMs - 3000 : atMs;
    const [count, k] = [partitions[record.source], record.row?.k];
    record.partition = messageKey === "flow" && k ? taskOfKey(JSON.stringify({ k }), count) : random.below(count);
  }
}

/** Cuts the input into deliveries, in which the partitions advance at different speeds. */
function unevenPartitions(records, random: Random, count: number) {
  const queues = groupsOf(records, ({ source, partition }) => `${source} ${partition}`);
  return Array.from({ length: count }, (_, index) =>
    queues.flatMap((queue) => {
      const limit = Math.ceil((2 * queue.length) / (count - index));
      return queue.splice(0, index === count - 1 ? queue.length : random.below(limit + 1));
    }),
  );
}

/** Files that are found together load in the order of their names. */
function wholeFiles(records, random: Random, count: number) {
  const files = groupsOf(records, ({ load }) => load.id);
  const deliveries = Array.from({ length: count }, (_, index) =>
    files.splice(0, index === count - 1 ? files.length : 1 + random.below(2)).flat(),
  );
  return deliveries.map((delivery) => delivery.sort((left, right) => left.load.timeMs - right.load.timeMs));
}

export function groupsOf(items, nameOf) {
  const groups = new Map();
  for (const item of items) {
    groups.set(nameOf(item), [...(groups.get(nameOf(item)) ?? []), item]);
  }
  return [...groups.values()];
}

function randomSteps(random: Random, options, deliveries) {
  const steps = [];
  const commandChance = random.pick([0, 0.5, 1.5]) / deliveries.length;
  for (const [index, records] of deliveries.entries()) {
    steps.push({ do: "send", records });
    // What the topics hold is erased too, though the flow has not read it yet.
    if (index > 0 && options.kind !== "files" && random.chance(commandChance / 4)) {
      steps.push({ do: "forget", k: random.pick(options.keys) });
    }
    steps.push({ do: "run", losesDisk: random.chance(0.3) });
    if (random.chance(commandChance)) {
      steps.push(...randomCommands(random, options));
    }
  }
  return steps;
}

function randomCommands(random: Random, options) {
  const lateWindowMs = random.chance(0.8) ? options.lateWindowMs : undefined;
  const configure = { do: "configure", rules: randomRules(random, { lateWindowMs }) };
  const requeue = { do: "requeue", code: random.pick([undefined, undefined, "not_bad", "conflicting_versions"]) };
  const forget = { do: "forget", k: random.pick(options.keys) };
  const replay = { do: "replay", from: random.pick(["start", "bronze"]), inPlace: random.chance(0.6) };
  return random.pick([
    [configure],
    [configure, requeue],
    [configure, requeue],
    [requeue],
    [forget],
    [forget, replay],
    [replay],
    [configure, replay],
  ]);
}
