import { readEvents } from "../../engine/tables/events.js";
import { resolveTable } from "../../engine/tables/resolve.js";
import { withLog } from "../../log/open.js";
import { type EventFormat, printEvents } from "../../tools/printers/events.js";
import { interruptSignal } from "../interrupts.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";
import { topologyOf } from "../session.js";

export default async function tail(invocation: Invocation<{ once?: boolean; format: EventFormat }>): Promise<void> {
  const { args, options, logger } = invocation;
  const topology = await topologyOf(invocation);
  const table = resolveTable(topology, args[1] ?? "");
  await withLog(topology, { access: "read", logger }, (log) => {
    const events = readEvents(log, topology, table, { follow: !options.once, signal: interruptSignal() });
    return writeOutput(printEvents(events, options.format));
  });
}
