import { chmodSync, mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { urlAnswers } from "./http.js";
import { kafkaClasspath, QUICK_JVM } from "./kafka-jars.js";
import { mavenArtifacts } from "./maven.js";
import { dockerAnswers, freePort, startService, temporaryFolder } from "./process.js";

export const DEBEZIUM_VERSION = "3.7.1.Final";

/** A plugin must share these with the worker. */
const WORKER_JARS = /^(connect-|kafka-|slf4j-)/;

export interface ConnectOptions {
  readonly brokers: readonly string[];
  readonly plugins: readonly ("postgres" | "mysql")[];
  /** Settings of the worker, over the defaults. */
  readonly properties?: Readonly<Record<string, string>>;
}

export interface Connect {
  readonly url: string;
  /** Calls Connect's REST API, as in `request("PUT", "/connectors/shop/config", settings)`. */
  request<Answer = unknown>(method: string, path: string, body?: unknown): Promise<Answer>;
  /** Ends the worker at once, so that it stores no more offsets. */
  kill(): Promise<void>;
  /** Starts a killed worker again. It has kept its offsets, but its connectors must be put anew. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

interface Launch {
  readonly folder: string;
  readonly url: string;
  readonly properties: Readonly<Record<string, string>>;
  readonly plugins: ConnectOptions["plugins"];
}

type Kill = () => Promise<void>;

/** A standalone Kafka Connect worker with Debezium: in Docker, else a native one. */
export async function startConnect(options: ConnectOptions): Promise<Connect> {
  const folder = temporaryFolder("connect");
  const url = `http://127.0.0.1:${await freePort()}`;
  const properties = {
    "bootstrap.servers": options.brokers.join(","),
    listeners: url,
    "key.converter": "org.apache.kafka.connect.json.JsonConverter",
    "value.converter": "org.apache.kafka.connect.json.JsonConverter",
    "offset.storage.file.filename": join(folder, "offsets"),
    "plugin.discovery": "service_load",
    ...options.properties,
  };
  // The worker reaches the broker and the database on the host's loopback, which a container can do only on Linux.
  const launch = process.platform === "linux" && (await dockerAnswers()) ? launchContainer : launchNative;
  const start = (): Promise<Kill> => launch({ folder, url, properties, plugins: options.plugins });
  let kill: Kill | undefined = await start();
  return {
    url,
    async request(method, path, body) {
      const headers = { "content-type": "application/json" };
      const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
      const text = await response.text();
      if (!response.ok) {
        throw new Error(`Connect answered ${method} ${path} with ${response.status}: ${text}`);
      }
      return JSON.parse(text || "null");
    },
    async kill() {
      await kill?.();
      kill = undefined;
    },
    async start() {
      kill = await start();
    },
    async stop() {
      await this.kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

async function launchContainer(launch: Launch): Promise<Kill> {
  const { GenericContainer, Wait } = await import("testcontainers");
  // The image's user writes the offsets here.
  chmodSync(launch.folder, 0o777);
  const container = await new GenericContainer(`quay.io/debezium/connect:${DEBEZIUM_VERSION}`)
    .withNetworkMode("host")
    .withBindMounts([{ source: launch.folder, target: launch.folder }])
    .withEntrypoint(["/kafka/bin/connect-standalone.sh"])
    .withCommand([writeProperties(launch, "/kafka/connect")])
    .withWaitStrategy(Wait.forSuccessfulCommand(`curl --fail --silent ${launch.url}/health`))
    .withStartupTimeout(180_000)
    .start();
  return async () => {
    await container.stop({ timeout: 0 });
  };
}

async function launchNative(launch: Launch): Promise<Kill> {
  const pluginPath = join(launch.folder, "plugins");
  rmSync(pluginPath, { recursive: true, force: true });
  for (const plugin of launch.plugins) {
    const coordinate = `io.debezium:debezium-connector-${plugin}:${DEBEZIUM_VERSION}`;
    const jars = await mavenArtifacts(`debezium-${plugin}`, [coordinate]);
    mkdirSync(join(pluginPath, plugin), { recursive: true });
    for (const jar of readdirSync(jars).filter((name) => name.endsWith(".jar") && !WORKER_JARS.test(name))) {
      symlinkSync(join(jars, jar), join(pluginPath, plugin, jar));
    }
  }
  const main = ["org.apache.kafka.connect.cli.ConnectStandalone", writeProperties(launch, pluginPath)];
  const args = [...QUICK_JVM, "-Xmx768m", "-cp", await kafkaClasspath(), ...main];
  const service = startService("java", args, join(launch.folder, "connect.log"), { cwd: launch.folder });
  await service.waitUntil(() => urlAnswers(`${launch.url}/health`));
  return () => service.stop("SIGKILL");
}

function writeProperties({ folder, properties }: Launch, pluginPath: string): string {
  const path = join(folder, "worker.properties");
  const entries = Object.entries({ ...properties, "plugin.path": pluginPath });
  writeFileSync(path, entries.map(([name, value]) => `${name}=${value}\n`).join(""));
  return path;
}
