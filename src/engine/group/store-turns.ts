import { messageOf } from "../../errors.js";
import type { TaskId } from "../../log/log.js";
import type { Logger } from "../../logger.js";
import type { Stores } from "../state/store.js";

/** Gives each task's store to one user at a time, since a task that was told to stop holds it a little longer. */
export class StoreTurns {
  /** By task: settles when its store is free. */
  private readonly lastTurns = new Map<string, Promise<void>>();

  constructor(
    private readonly stores: Stores,
    private readonly logger: Logger,
  ) {}

  /** `use` begins at once, and must leave the store alone until the turn before it has settled. */
  take({ flow, partition }: TaskId, use: (turnBefore: Promise<void> | undefined) => Promise<void>): void {
    const name = `${flow}/${partition}`;
    this.lastTurns.set(name, use(this.lastTurns.get(name)));
  }

  /** The tasks must have been told to stop. */
  discard(tasks: readonly TaskId[]): void {
    const { stores, logger } = this;
    for (const task of tasks.filter(({ flow, partition }) => stores.has(flow, partition))) {
      const { flow, partition } = task;
      const destroy = (): Promise<void> => stores.destroy(flow, partition);
      const warn = (error: unknown): void =>
        logger.warn({ flow }, `${flow}/${partition}: the old state stays on the disk. ${messageOf(error)}`);
      this.take(task, (turnBefore) => Promise.resolve(turnBefore).then(destroy).catch(warn));
    }
  }

  async allEnded(): Promise<void> {
    await Promise.allSettled(this.lastTurns.values());
  }
}
