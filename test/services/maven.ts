import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { runProgram, succeeds } from "./process.js";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "cupel");

/** A folder in the user's cache that is filled once. It appears whole or not at all, so test runs can race for it. */
export async function cachedFolder(
  name: string,
  identity: string,
  fill: (folder: string) => Promise<void>,
): Promise<string> {
  const folder = join(CACHE, `${name}-${createHash("sha256").update(identity).digest("hex").slice(0, 12)}`);
  if (existsSync(folder)) {
    return folder;
  }
  mkdirSync(CACHE, { recursive: true });
  const draft = mkdtempSync(`${folder}.`);
  try {
    await fill(draft);
    renameSync(draft, folder);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!existsSync(folder)) {
      throw error;
    }
  }
  return folder;
}

/**
 * A folder with the artifacts, each named `group:artifact:version[:type[:classifier]]`, and what they need at run time.
 */
export function mavenArtifacts(
  name: string,
  coordinates: readonly string[],
  { transitive = true }: { readonly transitive?: boolean } = {},
): Promise<string> {
  const pom = `<project><modelVersion>4.0.0</modelVersion>
    <groupId>cupel</groupId><artifactId>${name}</artifactId><version>1</version>
    <dependencies>${coordinates.map((each) => dependency(each, transitive)).join("")}</dependencies></project>`;
  return cachedFolder(name, pom, async (folder) => {
    if (!(await succeeds("mvn", ["--version"]))) {
      throw new Error(
        `The tests need ${name} from Maven Central. Install a JDK (17 or later) and Maven, ` +
          "as in `apt-get install default-jdk-headless maven` or `brew install maven`.",
      );
    }
    writeFileSync(join(folder, "pom.xml"), pom);
    const goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies";
    await runProgram("mvn", ["-B", "-q", goal, "-DincludeScope=runtime", `-DoutputDirectory=${folder}`], {
      cwd: folder,
    });
  });
}

function dependency(coordinate: string, transitive: boolean): string {
  const tags = ["groupId", "artifactId", "version", "type", "classifier"];
  const fields = coordinate.split(":").map((value, index) => `<${tags[index]}>${value}</${tags[index]}>`);
  const everything = "<exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>";
  return `<dependency>${fields.join("")}${transitive ? "" : everything}</dependency>`;
}
