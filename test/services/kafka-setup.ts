import { startKafka } from "./kafka.js";

/** Vitest's global setup. Workers start after it, and so inherit the variable. */
export default async function setup(): Promise<() => Promise<void>> {
  const kafka = await startKafka();
  process.env.CUPEL_TEST_BROKERS = kafka.brokers.join(",");
  return () => kafka.stop();
}
