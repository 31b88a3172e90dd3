import { join } from "node:path";
import { cachedFolder } from "./maven.js";
import { runProgram } from "./process.js";

/** The interpreter of a virtual environment with the packages, which are installed once. */
export async function pythonWith(name: string, packages: readonly string[]): Promise<string> {
  const environment = await cachedFolder(`python-${name}`, packages.join(), async (folder) => {
    await runProgram("python3", ["-m", "venv", folder]);
    await runProgram(join(folder, "bin/python"), ["-m", "pip", "install", "--quiet", ...packages]);
  });
  return join(environment, "bin/python");
}
