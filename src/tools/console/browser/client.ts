import type { Problem } from "../api.js";
import { type Query, withQuery } from "./place.js";

const TOKEN_KEY = "cupel-token";

/** The server gives up on the log sooner. */
const PATIENCE_MS = 60_000;

export class TokenError extends Error {}

/** The server says that the request is wrong, as when it names something unknown. */
export class Refusal extends Error {}

/** The console or the log is away. */
export class Outage extends Error {}

/** The token stays in this tab, and travels in a header: never in an address or a cookie. */
export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token.replace(/[^!-~]/g, ""));
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

export async function ask<Answer>(route: string, query: Query = {}, method: "GET" | "POST" = "GET"): Promise<Answer> {
  const headers: Record<string, string> = { "X-Requested-With": "fetch" };
  if (hasToken()) {
    headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN_KEY)}`;
  }
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(withQuery(`api/${route}`, query), { method, headers, signal }).catch(() => {
    throw new Outage("The console does not answer. Is it still running?");
  });
  if (response.ok) {
    return response.json();
  }
  const ofProxy: Problem = { error: `The answer was ${response.status}.`, isOutage: true };
  const { error, isOutage }: Problem = await response.json().catch(() => ofProxy);
  if (response.status === 401) {
    throw new TokenError(error);
  }
  if (response.status === 400 || response.status === 404) {
    throw new Refusal(error);
  }
  throw isOutage ? new Outage(error) : new Error(error);
}

/** For a part of a view that may fail while its controls stay in use. */
export async function askOrProblem<Answer>(route: string, query: Query): Promise<Answer | Problem> {
  try {
    return await ask<Answer>(route, query);
  } catch (error) {
    if (error instanceof TokenError || error instanceof Outage) {
      throw error;
    }
    return { error: (error as Error).message };
  }
}
