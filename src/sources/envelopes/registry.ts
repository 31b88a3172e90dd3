import { UsageError } from "../../errors.js";
import type { Row } from "../../values/value.js";
import { canal } from "./canal.js";
import { debezium } from "./debezium.js";
import { debeziumFlat } from "./debezium-flat.js";
import { deltaCdf } from "./delta-cdf.js";
import { dms } from "./dms.js";
import type { Envelope } from "./envelope.js";
import { goldengate } from "./goldengate.js";
import { guarded } from "./guarded.js";
import { maxwell } from "./maxwell.js";
import { none } from "./none.js";
import { sqlServerCdc } from "./sqlserver-cdc.js";

/** The feeds whose rows lie inside the message, so that reading the message as a row can only be a mistake. */
export const NESTING_ENVELOPES: readonly Envelope[] = [debezium, maxwell, canal, goldengate, dms];

const envelopes: Envelope[] = [none, ...NESTING_ENVELOPES, debeziumFlat, deltaCdf, sqlServerCdc];

/** Makes `envelope: NAME` valid in the topologies that are loaded afterwards. */
export function registerEnvelope(envelope: Envelope): void {
  const known = findEnvelope(envelope.name);
  if (known === undefined) {
    envelopes.push(guarded(envelope));
  } else if (Object.getPrototypeOf(known) !== envelope) {
    throw new UsageError(`There is already an envelope called "${envelope.name}". Choose another name.`);
  }
}

export function findEnvelope(name: string): Envelope | undefined {
  return envelopes.find((envelope) => envelope.name === name);
}

export function envelopeNames(): string[] {
  return envelopes.map((envelope) => envelope.name);
}

export function recognizeEnvelope(message: Row): Envelope | undefined {
  return envelopes.find((envelope) => envelope.recognizes(message));
}
