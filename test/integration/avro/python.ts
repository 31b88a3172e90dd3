import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { cachedFolder } from "../../services/maven.js";
import { runProgram } from "../../services/process.js";

const PACKAGES = ["confluent-kafka[avro]==2.16.2", "cramjam", "backports.zstd; python_version < '3.14'"];

/** Runs a command of client.py. */
export async function python(command: "write" | "read" | "write-files", request: object) {
  const environment = await cachedFolder("python-avro", PACKAGES.join(), async (folder) => {
    await runProgram("python3", ["-m", "venv", folder]);
    await runProgram(join(folder, "bin/python"), ["-m", "pip", "install", "--quiet", ...PACKAGES]);
  });
  const script = fileURLToPath(new URL("client.py", import.meta.url));
  const input = JSON.stringify(request);
  return JSON.parse(await runProgram(join(environment, "bin/python"), [script, command], { input }));
}
