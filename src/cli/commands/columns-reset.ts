import { resetColumns } from "../../flow/columns/edits.js";
import { type EditOptions, editColumns } from "../column-edits.js";
import type { Invocation } from "../invocation.js";

export default function reset(invocation: Invocation<EditOptions>): Promise<void> {
  return editColumns(invocation, resetColumns);
}
