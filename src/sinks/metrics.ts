import { Counter, Gauge, type Registry } from "prom-client";
import { deployedTopic } from "../engine/tables/events.js";
import { partitionsOf } from "../engine/topics.js";
import { sumOf } from "../values/collections.js";
import { within } from "../waiting.js";
import type { SinkRunner } from "./runner.js";

const LAG_DEADLINE_MS = 2000;

const COUNTERS = [
  ["written", "Rows that the sink has written."],
  ["removed", "Removals that the sink has applied."],
  ["rejected", "Rows that the sink has kept aside."],
  ["failures", "Attempts of the sink that have failed."],
] as const;

export function addSinkMetrics(registry: Registry, runners: readonly SinkRunner[]): void {
  const common = { labelNames: ["flow", "sink"], registers: [registry] };
  for (const [name, help] of COUNTERS) {
    const collect = (): void => {
      counter.reset();
      for (const runner of runners) {
        counter.inc(labelsOf(runner), runner.status[name]);
      }
    };
    const counter: Counter = new Counter({ ...common, name: `cupel_sink_${name}_total`, help, collect });
  }
  const state: Gauge = new Gauge({
    ...common,
    name: "cupel_sink_state",
    help: "1 for the state that each sink is in.",
    labelNames: ["flow", "sink", "state"],
    collect(): void {
      state.reset();
      for (const runner of runners) {
        state.set({ ...labelsOf(runner), state: runner.status.state }, 1);
      }
    },
  });
  const lag: Gauge = new Gauge({
    ...common,
    name: "cupel_sink_lag",
    help: "Offsets of its table's topic that a sink here has still to write.",
    async collect(): Promise<void> {
      lag.reset();
      const here = runners.filter(({ isHere }) => isHere);
      const measuring = here.map(async (runner) => lag.set(labelsOf(runner), await lagOf(runner)));
      await within(LAG_DEADLINE_MS, Promise.allSettled(measuring));
    },
  });
}

function labelsOf({ context, settings }: SinkRunner): Record<string, string> {
  return { flow: context.table.flow.name, sink: settings.name };
}

/** Until the destination has answered once, the whole topic counts. */
async function lagOf({ context, control, committed }: SinkRunner): Promise<number> {
  await control.refresh();
  const manifest = control.manifestOf(context.table.flow.name);
  const bounds = await context.log.bounds(partitionsOf(deployedTopic(context.table, manifest), manifest?.tasks ?? 0));
  const lags = bounds.map(({ start, end }, partition) => end - (committed?.places[partition]?.offset ?? start));
  return sumOf(lags, (lag) => Math.max(lag, 0));
}
