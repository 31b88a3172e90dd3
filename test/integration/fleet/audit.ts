import { expect } from "vitest";
import { readWithJava } from "../../services/kafka-java.js";
import { DELETED, type Workload } from "./workload.js";

const FAULTS_SHOWN = 10;

/** Kafka's own consumer must see, for every key of the flow `items`, exactly the events that the workload calls for. */
export async function auditWithJava(brokers: readonly string[], name: string, workload: Workload) {
  const topics = ["bronze", "silver", "quarantine"].map((layer) => `${name}.items.${layer}`);
  const keys = Array.from({ length: workload.keys }, () => ({
    records: [] as string[],
    marks: 0,
    silver: [] as string[],
    openVersion: undefined as string | undefined,
    partitions: new Set<number>(),
  }));
  const recordIds = new Set<string>();
  const faults: string[] = [];

  for await (const { topic, partition, value, headers } of readWithJava(brokers, topics)) {
    const event = headers["cupel.event"];
    const row = JSON.parse(String(value));
    const seen = keys[row?.id];
    if (seen === undefined || topic.endsWith("quarantine")) {
      faults.push(`${topic} has an unexpected ${event}: ${value}`);
      continue;
    }
    const content = row.sys_is_deleted ? DELETED : row.label;
    seen.partitions.add(partition);
    if (topic.endsWith("silver")) {
      seen.silver.push(`${event} ${content}`);
      if (seen.openVersion !== undefined && seen.openVersion !== row.sys_version_id && row.sys_is_latest_version) {
        faults.push(`Key ${row.id} has two open versions.`);
      }
      seen.openVersion = row.sys_is_latest_version ? row.sys_version_id : undefined;
    } else if (event === "record") {
      seen.records.push(content);
      recordIds.add(row.sys_record_id);
    } else {
      seen.marks++;
    }
  }

  for (const [id, { records, marks, silver, partitions }] of keys.entries()) {
    const found = JSON.stringify({ records, marks, silver, partitions: partitions.size });
    const expected = JSON.stringify(eventsOf(workload.contents(id)));
    if (found !== expected) {
      faults.push(`Key ${id} has ${found} and should have ${expected}.`);
    }
  }
  expect(faults.slice(0, FAULTS_SHOWN), `${faults.length} faults`).toEqual([]);
  expect(recordIds.size).toBe(workload.events);
}

/** Each record but the first marks the one before it, and each change of content closes a version and opens one. */
function eventsOf(records: readonly string[]) {
  const versions = records.filter((content, index) => content !== records[index - 1]);
  const silver = versions.flatMap((content) => [`open ${content}`, `close ${content}`]).slice(0, -1);
  return { records, marks: records.length - 1, silver, partitions: 1 };
}
