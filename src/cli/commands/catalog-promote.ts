import { UsageError } from "../../errors.js";
import { act, type Signature } from "../catalog-session.js";
import type { Invocation } from "../invocation.js";

export default async function catalogPromote(invocation: Invocation<Signature & { from?: string }>): Promise<void> {
  const { from, env } = invocation.options;
  if (from === undefined || env === undefined) {
    throw new UsageError("Name both environments, as in --from dev --env prod.");
  }
  await act(invocation, (catalog, request) => catalog.promote(from, request));
}
