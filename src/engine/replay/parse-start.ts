import { UsageError } from "../../errors.js";
import { Instant } from "../../values/instant.js";
import type { ReplayStart } from "./rebuild.js";
import type { StartOffset } from "./start.js";

const OFFSET = /^(?:([\w.-]+):)?(\d{1,6})=(\d{1,15})$/;

/** Reads `start`, `bronze`, a time, or offsets such as `0=120,1=95` and `orders:0=120`. */
export function parseStart(text: string, skipsLost: boolean): ReplayStart {
  if (text === "bronze") {
    return { kind: "bronze", skipsLost };
  }
  if (skipsLost) {
    throw new UsageError("--skip-lost goes with --from bronze.");
  }
  if (text === "start") {
    return { kind: "start" };
  }
  const time = Instant.parse(text);
  if (time !== undefined && Number.isFinite(time.epochMillis)) {
    return { kind: "time", time };
  }
  return { kind: "offsets", offsets: text.split(",").map(parseOffset) };
}

function parseOffset(text: string): StartOffset {
  const [, topic, partition, offset] = OFFSET.exec(text.trim()) ?? [];
  if (partition === undefined) {
    throw new UsageError(
      "A replay starts from `start`, `bronze`, a time such as 2024-01-05T10:00:00Z, or offsets such as 0=120,1=95.",
    );
  }
  return { topic, partition: Number(partition), offset: Number(offset) };
}
