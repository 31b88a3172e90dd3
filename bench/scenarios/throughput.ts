import { cupel } from "../contenders/cupel.js";
import { kafkaStreams, quix } from "../contenders/peers.js";
import { verify } from "../digest.js";
import { drain } from "../drain.js";
import { digestsOf } from "../read-output.js";
import type { Metric } from "../results.js";
import { atLeast, atMost, type Bench, type Field, inTurns, type Scenario, under } from "../scenario.js";
import { Trial } from "../trial.js";
import { standardWorkload } from "../workload/changes.js";
import { inputFor } from "../workload/input.js";

/** Quix Streams takes several times as long as the others. */
const FIELD: Field = [
  [cupel(), 3],
  [kafkaStreams, 3],
  [quix, 1],
];

export const onePartition: Scenario = throughput(1, "One partition");
export const fourPartitions: Scenario = throughput(4, "Four partitions");

function throughput(partitions: number, title: string): Scenario {
  const name = `throughput-${partitions}`;
  return {
    name,
    title,
    run: (bench) => race(bench, partitions),
    targets(median) {
      const against = (peer: string, metric: Metric): number =>
        median(name, "cupel", metric) / median(name, peer, metric);
      return [
        atLeast(`${title}: rate against Kafka Streams`, against("kafka-streams", "eventsPerSecond"), 2, "×"),
        atLeast(`${title}: rate against Quix Streams`, against("quix", "eventsPerSecond"), 4, "×"),
        atMost(`${title}: memory against Kafka Streams`, against("kafka-streams", "peakMemoryMb"), 0.5, "×"),
        under(`${title}: memory`, median(name, "cupel", "peakMemoryMb"), 512, " MB"),
      ];
    },
  };
}

async function race(bench: Bench, partitions: number): Promise<void> {
  const input = await inputFor(bench.log, standardWorkload(bench.scale), partitions);
  await inTurns(bench, FIELD, (contender, round) =>
    Trial.run(bench, contender, input, async (trial) => {
      const { sample } = await drain(trial, input);
      // A peer's output does not change, so its stored digests serve again.
      const isKnown = contender.name !== "cupel" && bench.digests()[contender.name] !== undefined;
      const digests = round === 0 && !isKnown ? await digestsOf(trial.job) : undefined;
      if (digests !== undefined) {
        verify(contender.name, digests, input.events, bench.digests());
      }
      bench.record(contender.name, sample, digests);
    }),
  );
}
