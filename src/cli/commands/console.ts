import { once } from "node:events";
import { withLog } from "../../log/open.js";
import { checkAccess, TOKEN_VARIABLE } from "../../tools/console/guards.js";
import type { Origin } from "../../tools/console/origin.js";
import { startConsole } from "../../tools/console/server.js";
import { interruptSignal } from "../interrupts.js";
import { type Invocation, topologyOptionsOf } from "../invocation.js";
import { topologyOf } from "../session.js";

interface Options {
  readonly listen?: { readonly host: string; readonly port: number };
  readonly allowHost?: readonly string[];
  readonly tryProposals?: boolean;
}

export default async function serveConsole(invocation: Invocation<Options>): Promise<void> {
  const { args, options, logger } = invocation;
  const { host, port } = options.listen ?? { host: "127.0.0.1", port: 4780 };
  const token = process.env[TOKEN_VARIABLE] || undefined;
  const access = { host, allowedHosts: options.allowHost, token, triesProposals: options.tryProposals };
  checkAccess(access);
  const topology = await topologyOf(invocation);
  const origin: Origin = {
    file: args[0] ?? "",
    options: topologyOptionsOf(options),
    usesCatalog: options.catalog ?? false,
  };
  await withLog(topology, { access: "read", logger }, async (log) => {
    const interrupted = once(interruptSignal(), "abort");
    const running = await startConsole(log, topology, { ...access, port, logger, origin });
    process.stdout.write(`${running.url}\n`);
    logger.info({}, `The console of ${topology.name} is open. Ctrl-C ends it.`);
    await interrupted;
    await running.close();
  });
}
