import { counted } from "../printers/counts.js";

/** Why a key that differs is not known to be wrong. Each follows "It differs in N keys". */
const DOUBTS = {
  behind: ", but the flow or its feed has not caught up with the source. See that both run, and verify again.",
  moving: " that kept changing while they were checked. Verify again.",
  ambiguous: " under which the source has several rows. Check the flow's key, and that it is the right table.",
  unread: " that the source may have among the rows which gave no record.",
  skipped:
    " that may be left from rows which an earlier flow skips. Under another key than that flow's, nobody can tell.",
  partial: ', but under `key: ["*"]` a row cannot be found without all of its columns.',
} as const;

export type Doubt = keyof typeof DOUBTS;

export function describeDoubt(doubt: Doubt, keys: number): string {
  return `It differs in ${counted(keys, "key")}${DOUBTS[doubt]}`;
}
