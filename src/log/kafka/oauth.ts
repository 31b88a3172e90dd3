import { readFile } from "node:fs/promises";
import { CupelError, messageOf, RetriableError } from "../../errors.js";
import type { SaslSettings } from "./settings.js";

const ENDPOINT_TIMEOUT_MS = 4_000;
const DEFAULT_LIFETIME_SECONDS = 60;
/** A session ends when its token does, so a token is handed out only in the first half of its life. */
const USABLE_SHARE = 0.5;
/** MSK turns down logins that come too fast, with the code for a wrong one. */
const MSK_RATE_LIMIT = "Too many connects";
/** The refusals of RFC 6749. Other text from the endpoint is not shown, since it could repeat the secret. */
const REFUSAL_CODE = /^(?:invalid_(?:request|client|grant|scope)|unauthorized_client|unsupported_grant_type)$/;
const SEPARATOR = "\u0001";

type TokenSettings = Pick<SaslSettings, "token" | "token_file" | "token_url" | "client_id" | "client_secret" | "scope">;

export interface IssuedToken {
  readonly token: string;
  readonly lifetimeSeconds: number;
}

interface TokenAnswer {
  readonly access_token?: unknown;
  readonly expires_in?: unknown;
  readonly error?: unknown;
}

interface Exchange {
  readonly host: string;
  readonly port: number;
  saslAuthenticate(step: {
    request: { encode(): Promise<Buffer> };
    response: { decode(bytes: Buffer): Promise<Buffer>; parse(bytes: Buffer): Buffer };
  }): Promise<Buffer>;
}

/** Stands in for kafkajs's own OAUTHBEARER, which takes the broker's refusal for a success. */
export function bearerAuthenticator(
  sasl: SaslSettings,
  currentToken: () => Promise<string>,
): (exchange: Exchange) => { authenticate(): Promise<void> } {
  const extensions = Object.entries(sasl.extensions ?? {}).map(([name, value]) => `${name}=${value}`);
  return (exchange) => ({
    async authenticate(): Promise<void> {
      const message = Buffer.from(
        ["n,,", `auth=Bearer ${await currentToken()}`, ...extensions, "", ""].join(SEPARATOR),
      );
      const length = Buffer.alloc(4);
      length.writeInt32BE(message.length);
      const refusal = await exchange
        .saslAuthenticate({
          request: { encode: async () => Buffer.concat([length, message]) },
          response: { decode: async (bytes) => bytes.subarray(length.length), parse: (bytes) => bytes },
        })
        .catch((error: Error & { type?: string }) => {
          const isRefusal = error.type === "SASL_AUTHENTICATION_FAILED" && !error.message.includes(MSK_RATE_LIMIT);
          return isRefusal ? Buffer.from(error.type ?? "") : Promise.reject(error);
        });
      if (refusal.length > 0) {
        const broker = `The Kafka broker ${exchange.host}:${exchange.port}`;
        throw new CupelError(
          sasl.mechanism === "aws-msk-iam"
            ? `${broker} refused the IAM login (${refusal}). Check the AWS credentials, their region, and that their policy allows kafka-cluster:Connect.`
            : `${broker} refused the OAuth token (${refusal}). Check kafka.sasl, and the token's expiry, audience and scope.`,
        );
      }
    },
  });
}

/** `path` is where in a topology these settings are. */
export function tokenSource(settings: TokenSettings, path: string): () => Promise<string> {
  const { token, token_file: file, token_url: url } = settings;
  if (file !== undefined) {
    return () => readToken(file, path);
  }
  if (url === undefined) {
    return async () => token ?? "";
  }
  return renewing(() => requestToken(url, settings, path));
}

/** Shares one token between all who log in, for as long as it is usable. */
export function renewing(issue: () => Promise<IssuedToken>): () => Promise<string> {
  let issued: Promise<string> | undefined;
  let usableUntilMs = 0;
  async function renew(): Promise<string> {
    usableUntilMs = Number.POSITIVE_INFINITY;
    let lifetimeSeconds = 0;
    try {
      const answer = await issue();
      lifetimeSeconds = answer.lifetimeSeconds;
      return answer.token;
    } finally {
      usableUntilMs = performance.now() + lifetimeSeconds * 1000 * USABLE_SHARE;
    }
  }
  return () => {
    if (issued === undefined || performance.now() >= usableUntilMs) {
      issued = renew();
    }
    return issued;
  };
}

async function readToken(file: string, path: string): Promise<string> {
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    throw new CupelError(`The token cannot be read (${messageOf(error)}). Check ${path}.token_file.`);
  });
  const token = text.trim();
  if (token === "") {
    // Whoever renews the token in place empties the file first.
    throw new RetriableError(`The token file ${file} is empty. Check ${path}.token_file, and what writes it.`);
  }
  return token;
}

async function requestToken(
  url: string,
  { client_id, client_secret, scope }: TokenSettings,
  path: string,
): Promise<IssuedToken> {
  const endpoint = `The token endpoint at ${new URL(url).host}`;
  const client = [client_id, client_secret].map((part) => encodeURIComponent(part ?? "")).join(":");
  const response = await fetch(url, {
    method: "POST",
    headers: { authorization: `Basic ${Buffer.from(client).toString("base64")}`, accept: "application/json" },
    body: new URLSearchParams({ grant_type: "client_credentials", ...(scope ? { scope } : {}) }),
    redirect: "manual",
    signal: AbortSignal.timeout(ENDPOINT_TIMEOUT_MS),
  }).catch(() => {
    throw new RetriableError(`${endpoint} did not answer. Check ${path}.token_url.`);
  });
  const body = (await response.json().catch(() => null)) as TokenAnswer | null;
  if (response.status >= 500 || response.status === 429) {
    throw new RetriableError(`${endpoint} answered with status ${response.status}.`);
  }
  if (!response.ok || typeof body?.access_token !== "string") {
    const code = typeof body?.error === "string" && REFUSAL_CODE.test(body.error) ? `, ${body.error}` : "";
    throw new CupelError(
      `${endpoint} gave no token (status ${response.status}${code}). Check token_url, client_id, client_secret and ` +
        `scope in ${path}.`,
    );
  }
  return { token: body.access_token, lifetimeSeconds: Number(body.expires_in) || DEFAULT_LIFETIME_SECONDS };
}
