import { rmSync } from "node:fs";
import { join } from "node:path";
import { urlAnswers } from "./http.js";
import { QUICK_JVM } from "./kafka-jars.js";
import { cachedFolder, mavenArtifacts } from "./maven.js";
import { dockerAnswers, freePort, runProgram, startService, temporaryFolder } from "./process.js";

const VERSION = "2.3.1.Final";
const API_PATH = "/apis/ccompat/v6";

export interface Registry {
  /** The root of Confluent's API, as `schema_registry.url` takes it. */
  readonly url: string;
  stop(): Promise<void>;
}

/** A real schema registry (Apicurio, in memory): the one that CUPEL_TEST_REGISTRY names, else in Docker, else native. */
export async function startRegistry(): Promise<Registry> {
  if (process.env.CUPEL_TEST_REGISTRY) {
    return { url: process.env.CUPEL_TEST_REGISTRY, stop: async () => {} };
  }
  return (await dockerAnswers()) ? startContainer() : startNative();
}

async function startContainer(): Promise<Registry> {
  const { GenericContainer, Wait } = await import("testcontainers");
  const container = await new GenericContainer(`quay.io/apicurio/apicurio-registry-mem:${VERSION}`)
    .withExposedPorts(8080)
    .withWaitStrategy(Wait.forHttp(`${API_PATH}/subjects`, 8080))
    .withStartupTimeout(180_000)
    .start();
  return {
    url: `http://${container.getHost()}:${container.getMappedPort(8080)}${API_PATH}`,
    async stop() {
      await container.stop();
    },
  };
}

async function startNative(): Promise<Registry> {
  const application = await cachedFolder("apicurio-app", VERSION, async (target) => {
    const coordinate = `io.apicurio:apicurio-registry-app:${VERSION}:tar.gz:all`;
    const download = await mavenArtifacts("apicurio", [coordinate], { transitive: false });
    await runProgram("tar", ["xzf", join(download, `apicurio-registry-app-${VERSION}-all.tar.gz`), "-C", target]);
  });
  const folder = temporaryFolder("registry");
  const port = await freePort();
  const listening = ["-Dquarkus.http.host=127.0.0.1", `-Dquarkus.http.port=${port}`];
  const jar = join(application, `apicurio-registry-app-${VERSION}-runner.jar`);
  const args = [...QUICK_JVM, "-Xmx512m", ...listening, "-jar", jar];
  const service = startService("java", args, join(folder, "registry.log"), { cwd: folder });
  const url = `http://127.0.0.1:${port}${API_PATH}`;
  await service.waitUntil(() => urlAnswers(`${url}/subjects`));
  return {
    url,
    async stop() {
      await service.stop("SIGKILL");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
