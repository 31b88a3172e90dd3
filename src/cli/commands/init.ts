import { initTopology } from "../../sources/detect-init.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

interface InitFlags {
  readonly output: string;
  readonly schemaRegistry?: string;
}

export default async function init({ args: [source], options, logger }: Invocation<InitFlags>): Promise<void> {
  const { output: file, name, schemaRegistry: registryUrl } = options;
  const brokers = options.brokers?.match(/[^\s,]+/g) ?? [];
  const { flow, text } = await initTopology({ file, source, name, brokers, registryUrl, logger });
  await writeOutput(text);
  logger.info({}, `Wrote ${file}. Next: cupel run ${file} --once, then cupel table ${file} ${flow}.silver`);
}
