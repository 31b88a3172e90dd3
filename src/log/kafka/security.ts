import { readFileSync } from "node:fs";
import { createSecureContext, type SecureContext } from "node:tls";
import { CupelError, messageOf, RetriableError } from "../../errors.js";
import { iamTokenSource } from "./aws-iam.js";
import { bearerAuthenticator, tokenSource } from "./oauth.js";
import type { SaslSettings, TlsSettings } from "./settings.js";

/**
 * The files are read for each connection, so renewed certificates need no restart. A renewal writes them one after
 * another, so files that cannot be used now may be fine in a moment.
 */
export function renewableContextFor(tls: Exclude<TlsSettings, false>): SecureContext {
  try {
    return secureContextFor(tls);
  } catch (error) {
    throw new RetriableError(messageOf(error));
  }
}

export function secureContextFor(tls: Exclude<TlsSettings, false>): SecureContext {
  if (tls === true) {
    return createSecureContext();
  }
  const files = { ca: readPem(tls.ca, "ca"), cert: readPem(tls.cert, "cert"), key: readPem(tls.key, "key") };
  try {
    return createSecureContext({ ...files, passphrase: tls.key_password });
  } catch (error) {
    throw new CupelError(
      `The TLS files cannot be used (${messageOf(error)}). Check that kafka.tls.cert and kafka.tls.key belong ` +
        "together, and kafka.tls.key_password.",
    );
  }
}

function readPem(path: string | undefined, setting: string): Buffer | undefined {
  if (path === undefined) {
    return undefined;
  }
  let content: Buffer;
  try {
    content = readFileSync(path);
  } catch (error) {
    throw new CupelError(`A TLS file cannot be read (${messageOf(error)}). Check kafka.tls.${setting}.`);
  }
  if (!content.includes("-----BEGIN ")) {
    throw new CupelError(`${path} is not a PEM file. Convert it with openssl, or correct kafka.tls.${setting}.`);
  }
  return content;
}

/** The settings as kafkajs takes them. */
export function saslOptionsFor(sasl: SaslSettings, hosts: readonly string[]): object {
  if (sasl.mechanism === "oauthbearer" || sasl.mechanism === "aws-msk-iam") {
    const tokens = sasl.mechanism === "oauthbearer" ? tokenSource(sasl, "kafka.sasl") : iamTokenSource(hosts);
    return { mechanism: "oauthbearer", authenticationProvider: bearerAuthenticator(sasl, tokens) };
  }
  return { mechanism: sasl.mechanism, username: sasl.username, password: sasl.password };
}
