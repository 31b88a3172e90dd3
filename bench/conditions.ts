import { availableParallelism, cpus, totalmem, type } from "node:os";
import { KAFKA_VERSION } from "../test/services/kafka-jars.js";
import { runProgram } from "../test/services/process.js";
import { CUPEL_MAIN } from "./contenders/cupel.js";
import { QUIX_VERSION } from "./contenders/peers.js";
import type { Conditions } from "./results.js";

export async function conditionsOf(scale: number): Promise<Conditions> {
  const memoryGb = Math.round(totalmem() / 2 ** 30);
  return {
    scale,
    hardware: `${availableParallelism()} cores of ${cpus()[0]?.model.trim()}, ${memoryGb} GB, ${type()}`,
    versions: {
      Cupel: await versionOf(process.execPath, [CUPEL_MAIN, "--version"]),
      "Node.js": process.versions.node,
      "Kafka Streams": KAFKA_VERSION,
      Java: await versionOf("java", ["--version"]),
      "Quix Streams": QUIX_VERSION,
      Python: await versionOf("python3", ["--version"]),
    },
  };
}

async function versionOf(program: string, args: readonly string[]): Promise<string> {
  const output = await runProgram(program, args).catch(() => "");
  return /\d+(\.\d+)*/.exec(output)?.[0] ?? "unknown";
}
