import { join } from "node:path";
import { mavenArtifacts } from "./maven.js";

export const KAFKA_VERSION = "4.3.1";

/** Short-lived programs start sooner, and take less of a small machine, without the optimising compiler. */
export const QUICK_JVM: readonly string[] = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"];

/** The broker, its tools, the Java clients and Connect. They log to standard error. */
export async function kafkaClasspath(): Promise<string> {
  const folder = await mavenArtifacts("kafka", [
    "org.slf4j:slf4j-simple:1.7.36",
    `org.apache.kafka:kafka_2.13:${KAFKA_VERSION}`,
    `org.apache.kafka:kafka-tools:${KAFKA_VERSION}`,
  ]);
  return join(folder, "*");
}
