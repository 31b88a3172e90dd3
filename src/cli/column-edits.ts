import { UsageError } from "../errors.js";
import type { EditTarget } from "../flow/columns/edits.js";
import { terminalLines } from "../tools/printers/terminal-text.js";
import type { Invocation } from "./invocation.js";
import { writeOutput } from "./output.js";
import { chosenFlows, topologyOf } from "./session.js";

export interface EditOptions {
  readonly scope?: EditTarget["scope"];
  readonly flow?: string;
  readonly layer?: EditTarget["list"];
}

/** What `columns add` and `columns reset` share. */
export async function editColumns(
  invocation: Invocation<EditOptions>,
  edit: (target: EditTarget) => Promise<string[]>,
): Promise<void> {
  const { flow, layer, scope = flow === undefined ? "project" : "flow" } = invocation.options;
  if ((scope === "flow") !== (flow !== undefined)) {
    throw new UsageError("--flow names the flow whose scope is edited. Give it with --scope flow, and with no other.");
  }
  const verify = (): ReturnType<typeof topologyOf> => topologyOf(invocation, { group: undefined });
  chosenFlows(await verify(), flow);
  const report = await edit({ topologyFile: invocation.args[0] ?? "", scope, flow, list: layer, verify });
  await writeOutput(terminalLines(report));
}
