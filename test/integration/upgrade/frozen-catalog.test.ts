import { cpSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Catalog, loadTopology, readTable } from "../../../src/index.js";
import { withLog } from "../../../src/log/open.js";
import { silentLogger } from "../../../src/logger.js";
import { collect } from "../../../src/values/collections.js";
import { jsonLines } from "../../cli/harness.js";
import { outboxOf } from "../../log/messages.js";
import { FORMAT_2 } from "../../releases/shop.js";
import { sharedBrokers, uniqueName } from "../../services/kafka.js";
import { temporaryFolder } from "../../services/process.js";

test("a catalog's topic of format 2 runs its approved version, and keeps its proposal", async () => {
  const [folder, name] = [temporaryFolder("reviewed"), uniqueName("reviewed")];
  cpSync(join(FORMAT_2, "reviewed"), folder, { recursive: true });
  utimesSync(join(folder, "towns.csv"), 1, 1);
  const file = join(folder, "topology.yaml");
  const options = { name, dataDir: join(folder, "data"), variables: { BROKERS: sharedBrokers()[0] } };
  await withLog(await loadTopology(file, options), { access: "write", logger: silentLogger }, async (log) => {
    const topic = `${name}.catalog`;
    const messages = jsonLines(readFileSync(join(folder, "catalog.jsonl"), "utf8"));
    await log.createTopics([{ name: topic, partitions: 1, config: { "cleanup.policy": "compact" } }]);
    await log.append(outboxOf(messages.map(({ key, value }) => [topic, 0, key, value])));
  });
  // The row function must come from the catalog.
  rmSync(join(folder, "shout.js"));
  const catalog = await Catalog.open(file, options);
  onTestFinished(() => catalog.close());

  await (await catalog.run({ once: true })).done;

  expect(await collect(readTable(await catalog.topology(), "towns.silver"))).toMatchObject([{ town: "OSLO" }]);
  expect(await catalog.approve({ by: "reviewer" })).toMatchObject([{ name: "towns", version: 2 }]);
});
