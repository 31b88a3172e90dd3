import { CupelError, outcomeOf, UsageError } from "../../errors.js";
import { columnsOfKey, keyInMessageKey, keyOf } from "../../flow/keys.js";
import type { Topology } from "../../flow/topology/plan.js";
import { positionName } from "../../sources/addresses.js";
import { parseJson } from "../../values/json-reader.js";
import { isRow } from "../../values/value.js";
import { type Erasure, hashOfKey } from "../control/forgotten.js";
import { type Cluster, type Deployment, requireFitting, sourceTopics } from "../deploy.js";
import { readUnfilteredEvents } from "../tables/events.js";
import { businessKeyOf, keyFilter } from "../tables/key-filter.js";
import { tablesOf } from "../tables/resolve.js";
import { readCheckpoint } from "../task/checkpoint.js";
import { partitionsOf, tableTopics } from "../topics.js";
import { InboxWriter } from "./inbox-writer.js";
import { clusterOf, flowNamed, type OperationOptions, settle } from "./settle.js";

/** Erases one key from a flow's state and tables, for good. Returns the key as JSON. */
export async function forget(
  topology: Topology,
  flowName: string,
  keyText: string,
  options: OperationOptions,
): Promise<string> {
  const { log, logger } = options;
  const cluster = await clusterOf(log, topology, logger);
  const deployment = requireFitting(cluster, flowNamed(topology, flowName));
  const { manifest } = deployment;
  const key = await findKey(cluster, deployment, keyText);

  // First the lasting fact, so that neither a replay nor a record on its way can bring the key back.
  await cluster.control.append([
    { type: "erasure", flow: flowName, erasure: await erasureOf(cluster, deployment, key) },
  ]);
  await InboxWriter.use(cluster, manifest, async (inbox) => {
    for (let task = 0; task < manifest.tasks; task++) {
      await inbox.send(task, { type: "forget", key });
    }
  });
  await settle(cluster, deployment, options.state);
  for (const topic of [...tableTopics(manifest.topics), manifest.topics.changelog, manifest.topics.route]) {
    await log.compact(topic);
  }
  return key;
}

/** What a person types can fit several keys, such as 7 and "7", and an erasure must not guess. */
async function findKey({ log, topology }: Cluster, { flow }: Deployment, text: string): Promise<string> {
  const fits = keyFilter(text, flow.key);
  const found = new Set<string>();
  for (const table of tablesOf(flow).filter(({ kind }) => kind !== "silver")) {
    for await (const events of readUnfilteredEvents(log, topology, table)) {
      for (const { key } of events.filter((event) => fits(businessKeyOf(event.key)))) {
        found.add(keyInMessageKey(key) ?? "");
      }
      if (found.size > 1) {
        throw new UsageError(
          `More than one key fits, such as ${[...found].slice(0, 2).join(" and ")}. Give one whole, as JSON.`,
        );
      }
    }
  }
  const [key = exactKey(text, flow.key)] = found;
  if (key === undefined) {
    throw new CupelError(
      `${flow.name} has no such key. To erase one that has not been read yet, give it whole, as JSON.`,
    );
  }
  return key;
}

function exactKey(text: string, keyColumns: readonly string[] | undefined): string | undefined {
  const row = outcomeOf(() => parseJson(text));
  if (!isRow(row)) {
    return undefined;
  }
  const columns = keyColumns ?? Object.keys(row).sort();
  return columns.length > 0 && columns.every((name) => Object.hasOwn(row, name)) ? keyOf(row, columns) : undefined;
}

async function erasureOf({ log }: Cluster, { flow, manifest }: Deployment, key: string): Promise<Erasure> {
  const topics = await log.describeTopics(sourceTopics([flow]));
  const endOffsets: Record<string, number> = {};
  for (const [source, { topic = "" }] of flow.sources.entries()) {
    const partitions = partitionsOf(topic, topics.get(topic)?.partitions ?? 0);
    for (const [partition, { written }] of (partitions.length === 0 ? [] : await log.bounds(partitions)).entries()) {
      endOffsets[positionName(source, partition)] = written;
    }
  }
  const lastFileNumber = (await readCheckpoint(log, manifest, 0))?.lastFileNumber ?? 0;
  return { keyHash: hashOfKey(key), keyColumns: columnsOfKey(key), endOffsets, lastFileNumber, atMs: Date.now() };
}
