import type { Logger } from "../logger.js";
import type { KafkaSettings } from "./kafka/settings.js";
import type { Access } from "./local/local-log.js";
import type { Log } from "./log.js";

export interface LogLocation {
  readonly kafka: KafkaSettings;
  readonly dataDir: string;
}

export interface OpenLogOptions {
  /** The local log has one writer at a time. Readers can run beside it. */
  readonly access: Access;
  readonly logger: Logger;
}

/** Kafka where there are brokers, else the local log. Only the one that is used is loaded. */
export async function openLog({ kafka, dataDir }: LogLocation, { access, logger }: OpenLogOptions): Promise<Log> {
  if (kafka.brokers.length > 0) {
    const { openKafkaLog } = await import("./kafka/kafka-log.js");
    return openKafkaLog(kafka, logger);
  }
  const { openLocalLog } = await import("./local/local-log.js");
  return openLocalLog(dataDir, access);
}
