import { join } from "node:path";
import { UsageError } from "../../errors.js";
import { importOnboarding, saveImported } from "../../tools/onboarding/import.js";
import { reportText } from "../../tools/onboarding/notes.js";
import { baseDirOf } from "../../tools/onboarding/whereabouts.js";
import type { Invocation } from "../invocation.js";
import { writeOutput } from "../output.js";

export default async function importFile(invocation: Invocation<{ output?: string; force?: boolean }>): Promise<void> {
  const { args, options, logger } = invocation;
  const [file = ""] = args;
  const output = options.output ?? join(baseDirOf(file), "topology.yaml");
  const { notes, text } = await importOnboarding(file, output, options);
  await writeOutput(reportText(notes));
  if (text === undefined) {
    throw new UsageError("Nothing was written. Settle the decisions and faults of the report, and import again.");
  }
  await saveImported(output, text, options.force);
  logger.info({}, `Wrote ${output}. Next: cupel check ${output}`);
}
