import type { Log, TopicPartition } from "../../log/log.js";
import { positionName } from "../../sources/addresses.js";
import type { Deployment } from "../deploy.js";
import { readerOf } from "../input/topic-reader.js";
import type { Checkpoint } from "../task/checkpoint.js";

/** The offsets that a task has still to read, in its share of the source topics and in the route topic. */
export async function lagOf(
  log: Log,
  { flow, manifest }: Deployment,
  task: number,
  checkpoint: Checkpoint | undefined,
  partitionCount: (topic: string) => number,
): Promise<number> {
  const inputs: (TopicPartition & { offset: number | undefined })[] = [
    { topic: manifest.topics.route, partition: task, offset: checkpoint?.inboxOffset },
  ];
  for (const [index, source] of flow.sources.entries()) {
    const { topic = "" } = source;
    for (let partition = 0; partition < partitionCount(topic); partition++) {
      if (readerOf(source, partition, manifest.tasks) === task) {
        inputs.push({ topic, partition, offset: checkpoint?.positions[positionName(index, partition)]?.offset });
      }
    }
  }
  const bounds = await log.bounds(inputs);
  return bounds.reduce((lag, { start, end }, index) => lag + Math.max(0, end - (inputs[index]?.offset ?? start)), 0);
}
