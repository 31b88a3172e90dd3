import { resolve } from "node:path";
import { messageOf } from "../../errors.js";
import type { Step, Topology } from "../../flow/topology/plan.js";
import type { Problem } from "../../flow/topology/problems.js";
import { Database, explain } from "../query/database.js";
import { importStep } from "./module.js";

/** Loads each step's module and parses its SQL. Tables and columns are only known when it runs. */
export async function inspectSteps({ steps, baseDir }: Topology): Promise<Problem[]> {
  const database = await Database.open({});
  const inspect = async ({ query, module }: Step): Promise<void> => {
    if (module !== undefined) {
      await importStep(resolve(baseDir, module));
    } else if (query?.trim()) {
      await database.connection.extractStatements(query).catch(explain);
    }
  };
  const problems: Problem[] = [];
  for (const step of steps) {
    await inspect(step).catch((error) => problems.push({ path: ["steps", step.name], message: messageOf(error) }));
  }
  await database.close();
  return problems;
}
