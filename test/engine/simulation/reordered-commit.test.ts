import { expect, it, vi } from "vitest";
import { scenarioOf, simulate } from "./simulate.js";

// The fault to be caught: the disk is written before the transaction, and so can get ahead of the log.
vi.mock("../../../src/engine/task/commit.js", async (importOriginal) => {
  const { commit } = await importOriginal<typeof import("../../../src/engine/task/commit.js")>();
  const { CHECKPOINT_KEY } = await import("../../../src/engine/state/keys.js");
  return {
    commit: async (batch, target) => {
      await target.store.write(new Map([...batch.changes, [CHECKPOINT_KEY, batch.checkpoint]]));
      return commit(batch, target);
    },
  };
});

it("catches a commit whose steps are in the wrong order", { timeout: 300_000 }, async () => {
  const failures = [];
  for (let seed = 1; seed <= 40; seed++) {
    await simulate(scenarioOf(seed)).catch((error) => failures.push(error));
  }
  const wrongTables = failures.filter((error) => error.name === "AssertionError");
  expect(wrongTables.length).toBeGreaterThan(0);
  expect(failures.length).toBeLessThan(40);
});
