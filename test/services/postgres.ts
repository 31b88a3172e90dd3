import { chownSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import pg from "pg";
import { dockerAnswers, freePort, type ProgramOptions, runProgram, startService, temporaryFolder } from "./process.js";

const IMAGE = "postgres:17";
const DEBIAN_FOLDER = "/usr/lib/postgresql";
const LOGIN = { user: "postgres", password: "test-password", database: "postgres" };
const SETTINGS = ["wal_level=logical", "fsync=off", "timezone=UTC"].flatMap((setting) => ["-c", setting]);

export interface Postgres {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
  readonly database: string;
  readonly url: string;
  /** Runs on a connection of its own. Without values, the text may hold many statements: the last one's rows return. */
  query<Row = Record<string, unknown>>(text: string, values?: unknown[]): Promise<Row[]>;
  stop(): Promise<void>;
}

/** A real, empty PostgreSQL that allows logical replication: in Docker, else a native one. */
export async function startPostgres(): Promise<Postgres> {
  return (await dockerAnswers()) ? startContainer() : startNative();
}

async function startContainer(): Promise<Postgres> {
  const { GenericContainer, Wait } = await import("testcontainers");
  const container = await new GenericContainer(IMAGE)
    .withEnvironment({ POSTGRES_PASSWORD: LOGIN.password })
    .withCommand(["postgres", ...SETTINGS])
    .withExposedPorts(5432)
    // The image starts the server once to set it up, and then for good.
    .withWaitStrategy(Wait.forLogMessage("ready to accept connections", 2))
    .withStartupTimeout(180_000)
    .start();
  return handle(container.getHost(), container.getMappedPort(5432), async () => {
    await container.stop();
  });
}

async function startNative(): Promise<Postgres> {
  const programs = programFolder();
  const folder = temporaryFolder("postgres");
  const options = { cwd: folder, ...(await unprivilegedUser()) };
  if (options.uid !== undefined && options.gid !== undefined) {
    chownSync(folder, options.uid, options.gid);
  }
  writeFileSync(join(folder, "password"), LOGIN.password, { mode: 0o644 });
  const setup = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--locale=C", "--no-sync"];
  await runProgram(join(programs, "initdb"), ["-D", "data", "-U", LOGIN.user, ...setup], options);

  const port = await freePort();
  const args = ["-D", "data", "-h", "127.0.0.1", "-p", String(port), "-k", "", ...SETTINGS];
  const service = startService(join(programs, "postgres"), args, join(folder, "postgres.log"), options);
  const postgres = handle("127.0.0.1", port, async () => {
    // An immediate shutdown, which does not wait for replication clients.
    await service.stop("SIGQUIT");
    rmSync(folder, { recursive: true, force: true });
  });
  await service.waitUntil(() => postgres.query("SELECT 1").then(Boolean, () => false));
  return postgres;
}

function programFolder(): string {
  const versions = existsSync(DEBIAN_FOLDER) ? readdirSync(DEBIAN_FOLDER).sort((a, b) => Number(b) - Number(a)) : [];
  const folders = [...(process.env.PATH ?? "").split(delimiter), ...versions.map((v) => join(DEBIAN_FOLDER, v, "bin"))];
  const found = folders.find((folder) => ["initdb", "postgres"].every((name) => existsSync(join(folder, name))));
  if (found === undefined) {
    throw new Error(
      "The integration tests need a real PostgreSQL. Install Docker, or the server, as in " +
        "`apt-get install postgresql` or `brew install postgresql`.",
    );
  }
  return found;
}

/** PostgreSQL refuses to run as root. */
async function unprivilegedUser(): Promise<ProgramOptions> {
  if (process.getuid?.() !== 0) {
    return {};
  }
  return {
    uid: Number(await runProgram("id", ["-u", "nobody"])),
    gid: Number(await runProgram("id", ["-g", "nobody"])),
  };
}

function handle(host: string, port: number, stop: () => Promise<void>): Postgres {
  const url = `postgres://${LOGIN.user}:${LOGIN.password}@${host}:${port}/${LOGIN.database}`;
  return {
    ...LOGIN,
    host,
    port,
    url,
    stop,
    async query(text, values) {
      const client = new pg.Client(url);
      await client.connect();
      try {
        return [await client.query(text, values)].flat().at(-1)?.rows ?? [];
      } finally {
        await client.end();
      }
    },
  };
}
