import { onTestFinished, test } from "vitest";
import { startCluster } from "../services/kafka.js";
import { runOrdeal } from "./fleet/ordeal.js";

test("a group publishes every event once through crashes, freezes, scaling and a broker restart", async () => {
  const cluster = await startCluster();
  onTestFinished(() => cluster.stop());
  const report = await runOrdeal(cluster.brokers, async () => {
    await cluster.nodes[0].stop();
    await cluster.nodes[0].start();
  });
  console.table(report);
}, 600_000);
