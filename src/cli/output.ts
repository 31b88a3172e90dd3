import { once } from "node:events";

/** Writes to standard output no faster than its reader reads. */
export async function writeOutput(text: string | AsyncIterable<string>): Promise<void> {
  for await (const piece of typeof text === "string" ? [text] : text) {
    if (piece !== "" && !process.stdout.write(piece)) {
      await once(process.stdout, "drain");
    }
  }
}
