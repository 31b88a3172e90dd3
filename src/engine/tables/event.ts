import type { EventName } from "../../flow/headers.js";
import type { Message } from "../../log/log.js";

export interface TableEvent {
  readonly event: EventName;
  /** JSON text, whatever the topic's format. */
  readonly key: string;
  /** The whole row as JSON text, or null if it no longer exists. */
  readonly value: string | null;
  readonly partition: number;
  readonly offset: number;
  readonly message: Message;
}
