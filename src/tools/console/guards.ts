import { createHash, timingSafeEqual } from "node:crypto";
import { BlockList, isIP } from "node:net";
import type { MiddlewareHandler } from "hono";
import { UsageError } from "../../errors.js";

export const TOKEN_VARIABLE = "CUPEL_CONSOLE_TOKEN";

export interface Access {
  /** The address to listen on. */
  readonly host: string;
  /** Further names under which the console is reached, as behind a proxy. */
  readonly allowedHosts?: readonly string[] | undefined;
  readonly token?: string | undefined;
  /** Lets a viewer have a proposed version run whose code or input nobody has approved. */
  readonly triesProposals?: boolean | undefined;
}

/** The one route that is no GET, so that no link can set it off. */
const TRIAL_PATH = "/api/catalog/trial";

const SECURITY_HEADERS: Readonly<Record<string, string>> = {
  "Content-Security-Policy": [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; "),
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "no-referrer",
  "Cache-Control": "no-store",
};

const LOOPBACK: BlockList = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Throws `UsageError` if others could reach the console without a good token. */
export function checkAccess({ host, allowedHosts = [], token }: Access): void {
  const reachable = [host, ...allowedHosts].find((name) => !isLoopback(name.toLowerCase()));
  if (token === undefined && reachable !== undefined) {
    throw new UsageError(
      `Others can reach the console at ${reachable}, so it needs a token. Set ${TOKEN_VARIABLE}, for instance to ` +
        "the output of `openssl rand -hex 24`.",
    );
  }
  if (token !== undefined && !/^[!-~]{16,}$/.test(token)) {
    throw new UsageError(`${TOKEN_VARIABLE} needs at least 16 ASCII characters, and no space.`);
  }
}

/** For every request. The Host check keeps out a page whose own name has been pointed at this address. */
export function requestGuard({ host, allowedHosts = [], triesProposals }: Access): MiddlewareHandler {
  const names = new Set([host, ...allowedHosts].map((name) => name.toLowerCase()));
  // Nobody can point an address elsewhere, and a console that listens on all of its own cannot list them.
  const takesAddresses = !isLoopback(host.toLowerCase());
  return async (context, next) => {
    for (const [name, value] of Object.entries(SECURITY_HEADERS)) {
      context.header(name, value);
    }
    const name = nameInHost(context.req.header("Host") ?? "");
    if (name === undefined || !(isLoopback(name) || names.has(name) || (takesAddresses && isIP(name) !== 0))) {
      return context.json({ error: "The console does not answer to this host name. Add it with --allow-host." }, 403);
    }
    const { method, path } = context.req;
    // No form can send this header, and another site's script may not.
    const isTrial = method === "POST" && path === TRIAL_PATH && context.req.header("X-Requested-With") !== undefined;
    if (method !== "GET" && method !== "HEAD" && !(isTrial && triesProposals)) {
      return context.json({ error: "The console is read-only." }, 405, { Allow: "GET, HEAD" });
    }
    return next();
  };
}

/** For the data. The page itself holds none, and must load to ask for the token. */
export function dataGuard({ token }: Access): MiddlewareHandler {
  const expected = token === undefined ? undefined : digestOf(`Bearer ${token}`);
  return async (context, next) => {
    if (!["same-origin", "none"].includes(context.req.header("Sec-Fetch-Site") ?? "none")) {
      return context.json({ error: "Only the console's own page may ask for its data." }, 403);
    }
    if (expected !== undefined && !timingSafeEqual(expected, digestOf(context.req.header("Authorization") ?? ""))) {
      return context.json({ error: "The token is missing or wrong." }, 401, { "WWW-Authenticate": "Bearer" });
    }
    return next();
  };
}

function nameInHost(header: string): string | undefined {
  const [, bracketed, plain] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d{1,5})?$/.exec(header.toLowerCase()) ?? [];
  return bracketed ?? plain;
}

function isLoopback(name: string): boolean {
  const family = isIP(name);
  return family === 0 ? name === "localhost" : LOOPBACK.check(name, family === 6 ? "ipv6" : "ipv4");
}

function digestOf(text: string): Buffer {
  return createHash("sha256").update(text).digest();
}
