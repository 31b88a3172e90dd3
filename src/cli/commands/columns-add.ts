import { addColumn } from "../../flow/columns/edits.js";
import { type EditOptions, editColumns } from "../column-edits.js";
import type { Invocation } from "../invocation.js";

export default function add(invocation: Invocation<EditOptions>): Promise<void> {
  return editColumns(invocation, (target) => addColumn(target, invocation.args[1] ?? ""));
}
