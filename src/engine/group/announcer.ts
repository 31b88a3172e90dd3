import type { Logger } from "../../logger.js";
import { describe, type Standstill } from "./standstill.js";

/** Tells the log when a flow stops, waits or runs again, and does not repeat itself. */
export class Announcer {
  /** By flow: the standstill that the log last told of. */
  private readonly announced = new Map<string, string>();

  constructor(private readonly logger: Logger) {}

  announceStandstill(flow: string, standstill: Standstill): void {
    const { logger } = this;
    const text = describe(standstill);
    if (this.announced.get(flow) === text) {
      return;
    }
    this.announced.set(flow, text);
    if (standstill.harm === "none") {
      logger.info({ flow }, `${flow}: ${text}`);
    } else if (standstill.harm === "delay") {
      logger.warn({ flow }, `${flow} is waiting. ${text}`);
    } else {
      logger.error({ flow }, `${flow} has stopped, and the other flows go on. ${text}`);
    }
  }

  announceRunning(flow: string): void {
    if (this.announced.delete(flow)) {
      this.logger.info({ flow }, `${flow} is running.`);
    }
  }

  forget(flow: string): void {
    this.announced.delete(flow);
  }
}
