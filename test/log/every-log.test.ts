import { expect, test } from "vitest";
import { openLocalLog } from "../../src/log/local/local-log.js";
import { MemoryLog } from "../../src/log/memory/memory-log.js";
import { TINY, useFolders } from "./folders.js";
import { describeLog } from "./log-suite.js";

const newFolder = useFolders();

describeLog("the log in memory", async () => new MemoryLog());
describeLog("the local log", () => openLocalLog(newFolder(), "write"));
describeLog("the local log, with frequent checkpoints", () => openLocalLog(newFolder(), "write", TINY));

test("an expelled member is not told, but learns it by asking, and can come back", async () => {
  const log = new MemoryLog();
  const tasks = [0, 1].map((partition) => ({ flow: "flow", partition }));
  const told: Record<string, number> = {};
  const join = (instance: string) => {
    const onAssignment = (assigned: readonly unknown[]) => Object.assign(told, { [instance]: assigned.length });
    return log.joinGroup({ group: "group", instance, tasks, warmTasks: [], onAssignment, onFailure() {} });
  };
  const zombie = await join("zombie");
  await join("other");
  log.expel("group", "zombie");
  expect(await Promise.all(tasks.map(zombie.confirm))).toEqual([false, false]);
  expect(told).toEqual({ zombie: 1, other: 2 });
  log.readmit("group", "zombie");
  expect(await Promise.all(tasks.map(zombie.confirm))).toContain(true);
  expect(told).toEqual({ zombie: 1, other: 1 });
});
