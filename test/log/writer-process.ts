import { writeSync } from "node:fs";
import { openLocalLog } from "../../src/log/local/local-log.js";
import { outboxOf, type Row } from "./messages.js";
import { runRounds } from "./workload.js";

const [mode, dataDir = ""] = process.argv.slice(2);
const log = await openLocalLog(dataDir, "write", { journalBytes: 4000, segmentBytes: 2000 });

if (mode === "rounds") {
  const tasks = [{ flow: "flow", partition: 0 }];
  await log.joinGroup({ group: "group", instance: "child", tasks, warmTasks: [], onAssignment() {}, onFailure() {} });
  await runRounds(log, 1_000_000, (count) => writeSync(1, `${count}\n`));
} else {
  const names = Array.from({ length: 1000 }, (_, index) => `topic-${index}`);
  await log.createTopics(names.map((name) => ({ name, partitions: 1, config: {} })));
  await log.append(outboxOf(names.map((name): Row => [name, 0, null, name])));
  const reads = names.map((topic) => log.fetch([{ topic, partition: 0, offset: 0 }], { waitMs: 0, maxBytes: 1000 }));
  const fetched = (await Promise.all(reads)).flat();
  writeSync(1, `${fetched.filter(({ topic, messages }) => String(messages[0]?.value) === topic).length}\n`);
}
await log.close();
