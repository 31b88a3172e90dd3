import { CupelError, messageOf } from "../../errors.js";
import { UnreachableError } from "./errors.js";
import type { KafkaSettings } from "./settings.js";

const TLS_REMEDIES: readonly (readonly [RegExp, string])[] = [
  [/ALTNAME/, "Use a host name that the broker's certificate lists."],
  [/CERT_HAS_EXPIRED|CERT_NOT_YET_VALID/, "Renew the broker's certificate, or correct this machine's clock."],
  [
    /^ERR_SSL.*ALERT.*(CERTIFICATE|UNKNOWN_CA)/,
    "Set kafka.tls.cert and kafka.tls.key to a pair that the broker trusts.",
  ],
  [
    /SELF_SIGNED|UNABLE_TO_(GET|VERIFY)|^CERT_|INVALID_CA/,
    "Set kafka.tls.ca to the authority that signed its certificate.",
  ],
  [/^ERR_SSL.*(WRONG_VERSION|PROTOCOL|HANDSHAKE)/, "Check that this port is a TLS listener, and kafka.tls."],
];

/** Tells the faults that an operator must mend from those that may pass. */
export function connectionFault(error: unknown, address: string): CupelError {
  if (error instanceof CupelError) {
    return error;
  }
  const { code, name, type } = error as { code?: unknown; name?: string; type?: string };
  const reason = messageOf(error).trim();
  const remedy = TLS_REMEDIES.find(([pattern]) => pattern.test(String(code)))?.[1];
  if (remedy !== undefined) {
    return new CupelError(`TLS with the Kafka broker ${address} failed (${code}). ${remedy}`);
  }
  if (type === "UNSUPPORTED_SASL_MECHANISM") {
    return new CupelError(
      `The Kafka broker ${address} does not offer this SASL mechanism. Check kafka.sasl.mechanism.`,
    );
  }
  if (type === "ILLEGAL_SASL_STATE") {
    return new CupelError(`The Kafka broker ${address} does not use SASL on this port. Remove kafka.sasl.`);
  }
  if (name === "KafkaJSSASLAuthenticationError") {
    return new CupelError(`The Kafka broker ${address} refused the login (${reason}). Check kafka.sasl.`);
  }
  if (name === "KafkaJSServerDoesNotSupportApiKey" || type === "UNSUPPORTED_VERSION") {
    return tooOld(address);
  }
  return new UnreachableError(`The Kafka broker ${address} did not answer (${reason || code}).`);
}

export function tooOld(address: string): CupelError {
  return new CupelError(`The broker ${address} lacks a request that Cupel needs. Use Kafka 2.4 or later.`);
}

/** A listener that expects other security just hangs up, so the settings are all that points to the cause. */
export function openingFault(error: UnreachableError, settings: KafkaSettings): CupelError {
  const hints = ["Check that Kafka is running, and kafka.brokers (or --brokers)."];
  if (!/ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH/.test(error.message)) {
    hints.push(
      settings.tls === false
        ? "If the listener uses TLS, set kafka.tls."
        : "Check that the listener uses TLS, and whether it needs kafka.tls.cert and kafka.tls.key.",
    );
    if (settings.sasl === undefined) {
      hints.push("If it needs a login, set kafka.sasl.");
    }
  }
  return new CupelError(`${error.message} ${hints.join(" ")}`);
}
