import { Kafka, logLevel } from "kafkajs";
import { onTestFinished, test } from "vitest";
import { runOrdeal } from "../integration/fleet/ordeal.js";
import { startCluster } from "../services/kafka.js";

async function transactionCoordinator(brokers: string[]) {
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  try {
    const { topics } = await admin.fetchTopicMetadata({ topics: ["__transaction_state"] });
    return topics[0].partitions[0].leader;
  } finally {
    await admin.disconnect();
  }
}

test("a group publishes every event once through the same faults, and the death of a leader of three", async () => {
  const cluster = await startCluster({ nodes: 3, heapMb: 512 });
  onTestFinished(() => cluster.stop());
  const report = await runOrdeal(cluster.brokers, async (caughtUp) => {
    // Every broker leads some of the flow's partitions. This one also coordinates the transactions.
    const leader = cluster.nodes[await transactionCoordinator(cluster.brokers)];
    await leader.kill();
    await caughtUp();
    await leader.start();
  });
  console.table(report);
});
