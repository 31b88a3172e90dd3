import type { ConnectionOptions } from "../../tools/init/connection.js";
import { initTopology } from "../../tools/init/init.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

interface InitFlags extends Omit<ConnectionOptions, "brokers"> {
  readonly output: string;
}

export default async function init({ args: [source], options, logger }: Invocation<InitFlags>): Promise<void> {
  const { output: file, name } = options;
  const connection = { ...options, brokers: options.brokers?.match(/[^\s,]+/g) ?? [] };
  const { flow, text } = await initTopology({ file, source, name, connection, variables: process.env, logger });
  await writeOutput(text);
  logger.info({}, `Wrote ${file}. Next: cupel run ${file} --once, then cupel table ${file} ${flow}.silver`);
}
