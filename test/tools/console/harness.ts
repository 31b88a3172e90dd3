import { onTestFinished } from "vitest";
import { silentLogger } from "../../../src/logger.js";
import { consoleApp } from "../../../src/tools/console/app.js";
import { Indexes } from "../../../src/tools/console/index/indexes.js";
import { LiveTopology } from "../../../src/tools/console/live-topology.js";
import { Monitor } from "../../../src/tools/console/monitor/monitor.js";

/** The console's routes, without a socket. `access.host` is only what the guards are told. */
export async function openApp({ log, topology, origin = undefined }, access = {}) {
  const live = new LiveTopology(log, topology, silentLogger, origin);
  const indexes = await Indexes.open(log, live, silentLogger);
  onTestFinished(() => indexes.close());
  const app = consoleApp(indexes, new Monitor(log, live), { host: "127.0.0.1", ...access }, silentLogger);
  const request = (path: string, headers = {}, method = "GET", signal = undefined) =>
    app.request(path, { method, signal, headers: { Host: "localhost:4780", ...headers } });
  const ask = async (route: string, query = {}) => {
    for (;;) {
      const answer = await (await request(`/api/${route}?${new URLSearchParams(query)}`)).json();
      if (answer.indexedPercent === undefined) {
        return answer;
      }
    }
  };
  const history = (query = {}) => ask("history", { table: "t.silver", key: '{"id":1}', ...query });
  return { request, ask, history };
}

export function textOf(fields, name: string) {
  return fields.find((field) => field.name === name)?.value.text;
}

/** Oldest first: each version's `v`, and the `n` of the records behind it. */
export function outlineOf({ versions }) {
  return versions.toReversed().map(({ fields, isDeleted, records }) => {
    const behind = records.newest.map((record) => textOf(record.fields, "n") ?? record.operation);
    return `${isDeleted ? "deleted" : textOf(fields, "v")}: ${behind.join(" ")}`;
  });
}
