import { createContext, Script } from "node:vm";

const CALL = new Script("work()");
const context: { work?: () => unknown } = createContext({});

/**
 * Runs work that a damaged page can send into a loop of hours, since the library trusts the lengths of runs. Only
 * processor time condemns it: work that was merely kept waiting starts again, so it must have no side effects.
 */
export function withinProcessorTime<Result>(budgetMs: number, work: () => Result): Result {
  for (let timeoutMs = Math.ceil(budgetMs); ; timeoutMs *= 2) {
    const before = process.cpuUsage();
    context.work = work;
    try {
      return CALL.runInContext(context, { timeout: timeoutMs });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") {
        throw error;
      }
      if (process.cpuUsage(before).user / 1000 >= budgetMs / 2) {
        throw new Error("a page does not end");
      }
    } finally {
      context.work = undefined;
    }
  }
}
