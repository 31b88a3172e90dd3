import { describe, expect, test } from "vitest";
import { AUTHOR, labels, ORDERS, POSITIVE, Project, REVIEWER } from "./project.js";

const withRule = (check: string) => ({ orders: { ...ORDERS, quality: [{ ...POSITIVE, check }] } });

/** What a catalog must do wherever it is kept. `frame` gives the top-level settings of a new one. */
export function describeCatalog(place: string, frame: () => object) {
  async function released(more = {}) {
    const project = await Project.create(undefined, { ...frame(), ...more });
    const catalog = await project.open();
    await project.release(catalog);
    return { project, catalog };
  }

  describe(`a catalog ${place}`, () => {
    test("keeps every version, and who did what and why", async () => {
      const { project, catalog } = await released();
      expect(await catalog.propose(AUTHOR)).toEqual([]);
      await project.release(catalog, withRule("amount > 0"));
      await project.define(withRule("amount > 1"));
      expect(labels(await catalog.propose(AUTHOR))).toEqual(["orders@3 staged"]);
      expect(await catalog.propose(AUTHOR)).toEqual([]);
      await catalog.reject({ by: "reviewer", reason: "too strict" });
      await catalog.rollback({ by: "operator", reason: "alarms", names: ["orders"] });

      const { versions, log } = await (await project.open()).read();
      expect(labels(versions)).toEqual(["orders@1 active", "orders@2 inactive", "orders@3 rejected"]);
      expect(log.map(({ action, version, by, reason }) => `${action} ${version} ${by}: ${reason}`)).toEqual([
        "propose 1 author: because",
        "approve 1 reviewer: looks right",
        "propose 2 author: because",
        "approve 2 reviewer: looks right",
        "propose 3 author: because",
        "reject 3 reviewer: too strict",
        "rollback 1 operator: alarms",
      ]);
      expect(versions[1]).toMatchObject({ createdAt: log[2].at, updatedAt: log[6].at, basedOn: 1 });
    });

    test.each([
      ["two versions", ["orders@2", "orders@3", "orders@2", "orders@3"]],
      ["one version", ["orders@2", "orders@2"]],
    ])("lets exactly one of several simultaneous approvals of %s win", async (_, names) => {
      const { project, catalog } = await released();
      for (const check of ["amount > 0", "amount > 1"]) {
        await project.define(withRule(check));
        await catalog.propose(AUTHOR);
      }
      const reviewers = await Promise.all(names.map(() => project.open()));
      const outcomes = await Promise.allSettled(
        reviewers.map((reviewer, index) => reviewer.approve({ by: `reviewer ${index}`, names: [names[index]] })),
      );

      const winners = outcomes.flatMap((outcome, index) => (outcome.status === "fulfilled" ? [index] : []));
      expect(winners).toHaveLength(1);
      for (const outcome of outcomes.filter(({ status }) => status === "rejected")) {
        expect(outcome.reason.message).toMatch(/is active already|has gone live since/);
      }
      const { versions, log } = await catalog.read();
      expect(labels(versions.filter(({ status }) => status === "active"))).toEqual([`${names[winners[0]]} active`]);
      expect(log.slice(4).map(({ by }) => by)).toEqual([`reviewer ${winners[0]}`]);
    });

    test("loses none of several simultaneous proposals", async () => {
      const project = await Project.create({ a: ORDERS, b: ORDERS, c: ORDERS }, frame());
      const authors = await Promise.all([project.open(), project.open(), project.open()]);
      await Promise.all(["a", "b", "c"].map((name, index) => authors[index].propose({ ...AUTHOR, names: [name] })));
      expect(labels((await authors[0].read()).versions).sort()).toEqual(["a@1 staged", "b@1 staged", "c@1 staged"]);
    });

    test("promotes what was approved, under the target's overrides", async () => {
      const environments = {
        dev: { flows: { orders: { source: { files: "dev/*.jsonl" }, late_window: "1d" } } },
        prod: { flows: { orders: { partitions: 4 } } },
      };
      const project = await Project.create(withRule("amount > 0"), { ...frame(), environments });
      const [dev, prod] = [await project.open({ env: "dev" }), await project.open({ env: "prod" })];
      await dev.propose(AUTHOR);
      await expect(prod.promote("dev", { ...AUTHOR, names: ["orders@1"] })).rejects.toThrow("Only an approved version");
      await dev.approve(REVIEWER);
      expect((await prod.read()).versions).toEqual([]);

      await project.define(withRule("amount > 99"));
      const [promoted] = await prod.promote("dev", AUTHOR);
      expect(promoted).toMatchObject({ version: 1, status: "staged", origin: "dev@1" });
      expect(promoted.spec?.settings).toEqual({ ...ORDERS, quality: [POSITIVE], partitions: 4 });
      expect(await prod.promote("dev", AUTHOR)).toEqual([]);
    });
  });
}
