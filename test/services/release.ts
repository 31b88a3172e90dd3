import { join } from "node:path";
import { cachedFolder } from "./maven.js";
import { runProgram, succeeds } from "./process.js";

/** The last commit that wrote format 1. */
const COMMIT = "b20e34cc050dbb0b471da16e5d95716a7e41715f";

/** A folder with that release, built from this repository's history with its own dependencies. */
export function earlierRelease(): Promise<string> {
  return cachedFolder("release", COMMIT, async (folder) => {
    if (!(await succeeds("git", ["cat-file", "-e", COMMIT]))) {
      throw new Error(
        `The upgrade tests build commit ${COMMIT}. Run them in a whole clone: \`git fetch --unshallow\`.`,
      );
    }
    await runProgram("git", ["archive", "--output", join(folder, "source.tar"), COMMIT]);
    await runProgram("tar", ["-xf", "source.tar"], { cwd: folder });
    await runProgram("npm", ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"], { cwd: folder });
    await runProgram("npm", ["run", "build"], { cwd: folder });
  });
}
