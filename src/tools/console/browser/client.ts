import type { Problem } from "../api.js";
import { type Query, withQuery } from "./place.js";

const TOKEN_KEY = "cupel-token";

export class TokenError extends Error {}

/** The token stays in this tab, and travels in a header: never in an address or a cookie. */
export function keepToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token.replace(/[^!-~]/g, ""));
}

export function hasToken(): boolean {
  return sessionStorage.getItem(TOKEN_KEY) !== null;
}

export async function ask<Answer>(route: string, query: Query = {}): Promise<Answer> {
  const headers: Record<string, string> = hasToken()
    ? { Authorization: `Bearer ${sessionStorage.getItem(TOKEN_KEY)}` }
    : {};
  const response = await fetch(withQuery(`api/${route}`, query), { headers }).catch(() => {
    throw new Error("The console does not answer. Is it still running?");
  });
  if (response.ok) {
    return response.json();
  }
  const { error }: Problem = await response.json().catch(() => ({ error: `The answer was ${response.status}.` }));
  throw response.status === 401 ? new TokenError(error) : new Error(error);
}

/** For a part of a view that may fail while its controls stay in use. */
export async function askOrProblem<Answer>(route: string, query: Query): Promise<Answer | Problem> {
  try {
    return await ask<Answer>(route, query);
  } catch (error) {
    if (error instanceof TokenError) {
      throw error;
    }
    return { error: (error as Error).message };
  }
}
