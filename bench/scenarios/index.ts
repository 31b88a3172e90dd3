import type { Scenario } from "../scenario.js";
import { fourPartitions, onePartition } from "./throughput.js";
import { lateEvents, rules, tenfold, withSchema, workers } from "./variants.js";

/** In the order of running and of the report. A new scenario is a file in this folder and a line here. */
export const SCENARIOS: readonly Scenario[] = [
  onePartition,
  fourPartitions,
  workers,
  rules,
  withSchema,
  lateEvents,
  tenfold,
];
