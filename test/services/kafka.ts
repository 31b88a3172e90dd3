import { randomBytes } from "node:crypto";
import { startCluster, testProperties } from "./kafka-cluster.js";
import { KAFKA_VERSION } from "./kafka-jars.js";
import { dockerAnswers, freePort, succeeds } from "./process.js";

export { type KafkaCluster, type KafkaNode, startCluster } from "./kafka-cluster.js";
export { KAFKA_VERSION, kafkaClasspath, QUICK_JVM } from "./kafka-jars.js";

export interface Kafka {
  readonly brokers: string[];
  stop(): Promise<void>;
}

/** A real broker: the one that CUPEL_TEST_BROKERS names, else one in Docker, else a native one. */
export async function startKafka(): Promise<Kafka> {
  if (process.env.CUPEL_TEST_BROKERS) {
    return { brokers: sharedBrokers(), stop: async () => {} };
  }
  if (await dockerAnswers()) {
    return startContainer();
  }
  if (await succeeds("java", ["-version"])) {
    return startCluster({ heapMb: 1536 });
  }
  throw new Error(
    "The integration tests need a real Kafka. Install Docker, or a JDK (17 or later) and Maven, as in " +
      "`apt-get install default-jdk-headless maven`, or set CUPEL_TEST_BROKERS to a running broker's host:port.",
  );
}

/** The broker that the global setup provides to all test files. Give topics and groups a `uniqueName` on it. */
export function sharedBrokers(): string[] {
  const brokers = process.env.CUPEL_TEST_BROKERS;
  if (!brokers) {
    throw new Error("No broker is shared here. Put the test in test/integration, or set CUPEL_TEST_BROKERS.");
  }
  return brokers.split(",");
}

export function uniqueName(prefix: string): string {
  return `${prefix}-${randomBytes(4).toString("hex")}`;
}

async function startContainer(): Promise<Kafka> {
  const { GenericContainer, getContainerRuntimeClient, Wait } = await import("testcontainers");
  const { host } = (await getContainerRuntimeClient()).info.containerRuntime;
  // The broker must advertise its outer port, so that is chosen before the start.
  const port = await freePort();
  const properties = {
    "process.roles": "broker,controller",
    "node.id": "0",
    "controller.quorum.voters": "0@localhost:9093",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "INTERNAL",
    listeners: "OUTSIDE://:9092,CONTROLLER://:9093,INTERNAL://:9094",
    "advertised.listeners": `OUTSIDE://${host}:${port},INTERNAL://localhost:9094`,
    "listener.security.protocol.map": "OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,INTERNAL:PLAINTEXT",
    ...testProperties(1),
  };
  const variables = Object.entries(properties).map(([name, value]) => [
    `KAFKA_${name.toUpperCase().replaceAll(".", "_")}`,
    value,
  ]);
  const container = await new GenericContainer(`apache/kafka:${KAFKA_VERSION}`)
    .withEnvironment(Object.fromEntries(variables))
    .withExposedPorts({ container: 9092, host: port })
    .withWaitStrategy(Wait.forLogMessage("Kafka Server started"))
    .withStartupTimeout(180_000)
    .start();
  return {
    brokers: [`${host}:${port}`],
    async stop() {
      await container.stop();
    },
  };
}
