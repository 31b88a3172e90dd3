import { expect, test } from "vitest";
import { uniqueName } from "../../services/kafka.js";
import { join, openLog, tasksOf } from "./harness.js";

const SESSION_MS = 1000;

test("a member that was frozen past its session gives up its tasks, then rejoins", async () => {
  const log = await openLog({ session_timeout_ms: SESSION_MS });
  const tasks = tasksOf("flow", 2);
  const { membership, assignments } = await join(log, { group: uniqueName("group"), instance: "frozen", tasks });
  expect(await membership.confirm(tasks[0])).toBe(true);
  await expect
    .poll(async () => {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1.5 * SESSION_MS);
      await membership.confirm(tasks[0]);
      return assignments.slice(-2);
    })
    .toEqual([[], tasks]);
});

test("a session timeout that the broker refuses ends the membership with the remedy", async () => {
  const log = await openLog({ session_timeout_ms: 3_600_000 });
  const { failures } = await join(log, { group: uniqueName("group"), instance: "one", tasks: [] });
  await expect.poll(() => String(failures)).toMatch(/kafka\.session_timeout_ms/);
});
