import { fileURLToPath } from "node:url";
import { runProgram } from "../../services/process.js";
import { pythonWith } from "../../services/python.js";

const PACKAGES = ["confluent-kafka[avro]==2.16.2", "cramjam", "backports.zstd; python_version < '3.14'"];

/** Runs a command of client.py. */
export async function python(command: "write" | "read" | "write-files", request: object) {
  const interpreter = await pythonWith("avro", PACKAGES);
  const script = fileURLToPath(new URL("client.py", import.meta.url));
  const input = JSON.stringify(request);
  return JSON.parse(await runProgram(interpreter, [script, command], { input }));
}
