import { z } from "zod";

export const kafkaSettings = z.strictObject({
  brokers: z
    .array(z.string())
    .default([])
    .describe("Bootstrap brokers as `host:port`. Without any, the local log is used."),
});

export type KafkaSettings = z.output<typeof kafkaSettings>;
