import { act, type Signature } from "../catalog-session.js";
import type { Invocation } from "../invocation.js";

export default function catalogApprove(invocation: Invocation<Signature>): Promise<void> {
  return act(invocation, (catalog, request) => catalog.approve(request));
}
