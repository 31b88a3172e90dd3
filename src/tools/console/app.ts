import { readFile } from "node:fs/promises";
import { Hono } from "hono";
import { resolveTable, type Table, tablesOf } from "../../engine/tables/resolve.js";
import { CupelError, messageOf, RetriableError, UsageError } from "../../errors.js";
import type { Topology } from "../../flow/topology/plan.js";
import type { Logger } from "../../logger.js";
import type { Outline, Problem } from "./api.js";
import { type Access, dataGuard, requestGuard } from "./guards.js";
import type { Indexes } from "./index/indexes.js";
import type { Monitor } from "./monitor/monitor.js";
import { serviceRoutes } from "./service/routes.js";
import { CatalogView } from "./views/catalog.js";
import { flowListView, flowsView, flowView } from "./views/flows.js";
import { historyView } from "./views/history.js";
import { keysView } from "./views/keys.js";
import { lineageView } from "./views/lineage.js";
import { quarantineView } from "./views/quarantine.js";
import { quarantineCountsView } from "./views/quarantine-counts.js";

/** The page is always the built one, also where this file runs from src/. */
const ASSETS: URL = new URL("../../../dist/tools/console/browser/", import.meta.url);

const MEDIA_TYPES: ReadonlyMap<string, string> = new Map([
  ["html", "text/html; charset=utf-8"],
  ["css", "text/css; charset=utf-8"],
  ["js", "text/javascript; charset=utf-8"],
  ["svg", "image/svg+xml"],
]);

export function consoleApp(indexes: Indexes, monitor: Monitor, access: Access, logger: Logger): Hono {
  const catalog = new CatalogView(indexes.log, indexes.live, logger, access.triesProposals ?? false);
  const app = new Hono();
  app.use(requestGuard(access));
  app.use("/api/*", dataGuard(access));
  app.route("/api/v1", serviceRoutes(indexes));
  app.route("/api", pageRoutes(indexes, monitor, catalog));
  app.get("/:file{[a-z-]*(?:\\.[a-z]+)?}?", async (context) => {
    const name = context.req.param("file") || "index.html";
    const type = MEDIA_TYPES.get(name.slice(name.indexOf(".") + 1));
    const text = type && (await readFile(new URL(name, ASSETS), "utf8").catch(() => undefined));
    return type && text ? context.body(text, 200, { "Content-Type": type }) : context.notFound();
  });
  app.notFound((context) => context.json({ error: "There is no such page." }, 404));
  app.onError((error, context) => {
    if (error instanceof CupelError) {
      const problem: Problem = { error: error.message, isOutage: error instanceof RetriableError || undefined };
      return context.json(problem, error instanceof UsageError ? 400 : 503);
    }
    logger.error({ path: context.req.path }, error.stack ?? messageOf(error));
    return context.json({ error: "The console failed. Its log has the cause." }, 500);
  });
  return app;
}

function pageRoutes(indexes: Indexes, monitor: Monitor, catalog: CatalogView): Hono {
  const { live } = indexes;
  const outlineOf = (topology: Topology): Outline => ({
    name: topology.name,
    storage: topology.kafka.brokers.length > 0 ? "Kafka" : "local log",
    tables: topology.flows.flatMap(tablesOf).map(({ name, kind }) => ({ name, kind })),
    revision: live.revision,
    warning: live.warning,
  });
  const tableOf = (name: string | undefined, kinds: readonly Table["kind"][]): Table => {
    const table = resolveTable(indexes.topology, name ?? "");
    if (!kinds.includes(table.kind)) {
      throw new UsageError(`This view needs a ${kinds.join(" or ")} table, which ${table.name} is not.`);
    }
    return table;
  };

  const routes = new Hono();
  routes.use((_, next) => live.look().then(next));
  routes.get("/outline", (context) => context.json(outlineOf(indexes.topology)));
  routes.get("/flows", async (context) => context.json(await flowsView(monitor)));
  routes.get("/flows/list", async (context) => context.json(await flowListView(monitor)));
  routes.get("/flows/detail", async (context) =>
    context.json(await flowView(monitor, context.req.query("flow") ?? "")),
  );
  routes.get("/keys", async (context) => {
    const { table, ...request } = context.req.query();
    return context.json(await keysView(indexes, tableOf(table, ["silver", "bronze"]), request));
  });
  routes.get("/history", async (context) => {
    const { table, ...request } = context.req.query();
    return context.json(await historyView(indexes, tableOf(table, ["silver", "bronze"]), request));
  });
  routes.get("/quarantine", async (context) => {
    const { table, reason, start } = context.req.query();
    return context.json(await quarantineView(indexes, tableOf(table, ["quarantine"]), reason, start));
  });
  routes.get("/quarantine-counts", async (context) => context.json(await quarantineCountsView(indexes)));
  routes.get("/lineage", async (context) => {
    const { table, column } = context.req.query();
    return context.json(await lineageView(indexes, table, column));
  });
  routes.get("/catalog", async (context) => context.json(await catalog.list()));
  routes.get("/catalog/version", async (context) => {
    const { subject = "", version = "" } = context.req.query();
    return context.json(await catalog.version(subject, version));
  });
  routes.post("/catalog/trial", async (context) => {
    const { subject = "", version = "", sequence, period } = context.req.query();
    const request = { sequence: Number(sequence), period: period || undefined, signal: context.req.raw.signal };
    return context.json(await catalog.version(subject, version, request));
  });
  return routes;
}
