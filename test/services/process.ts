import { type ChildProcess, execFile, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readFileSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export interface ProgramOptions {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly uid?: number;
  readonly gid?: number;
}

export interface Service {
  readonly pid: number;
  /** Resolves when the program has exited, with null if a signal ended it or it never started. */
  readonly exitCode: Promise<number | null>;
  /** The exit code, or null after a signal. */
  readonly ended: Promise<number | null>;
  /** Polls the check. Fails with the end of the log if the program exits or the time runs out. */
  waitUntil(ready: () => Promise<boolean> | boolean, timeoutMs?: number): Promise<void>;
  output(): string;
  /** Resolves when the program has exited. */
  stop(signal?: NodeJS.Signals): Promise<void>;
}

const running = new Set<ChildProcess>();
process.once("exit", () => {
  for (const child of running) {
    child.kill("SIGKILL");
  }
});

export function temporaryFolder(name: string): string {
  return mkdtempSync(join(tmpdir(), `cupel-${name}-`));
}

/** Runs a program to its end and returns its standard output. */
export function runProgram(
  command: string,
  args: readonly string[],
  options: ProgramOptions & { readonly input?: string } = {},
): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(command, args, { ...options, maxBuffer: 256 * 1024 * 1024 }, (error, stdout) => {
      if (error === null) {
        resolve(stdout);
      } else {
        reject(new Error(`${error.message}\n${stdout.slice(-4000)}`));
      }
    });
    // A program may exit without reading its input, and its exit code tells the rest.
    child.stdin?.on("error", () => {}).end(options.input);
  });
}

export function succeeds(command: string, args: readonly string[]): Promise<boolean> {
  return new Promise((resolve) => execFile(command, args, { timeout: 30_000 }, (error) => resolve(error === null)));
}

export function dockerAnswers(): Promise<boolean> {
  return succeeds("docker", ["info"]);
}

/** Starts a server that writes to the log file and does not outlive this process. */
export function startService(
  command: string,
  args: readonly string[],
  logFile: string,
  options: ProgramOptions = {},
): Service {
  const log = openSync(logFile, "a");
  const child = spawn(command, args, { ...options, stdio: ["ignore", log, log] });
  closeSync(log);
  running.add(child);
  const exited = new Promise<void>((resolve) => {
    const finish = (): void => {
      running.delete(child);
      resolve();
    };
    child.once("exit", finish).once("error", finish);
  });
  const output = (): string => readFileSync(logFile, "utf8");
  return {
    pid: child.pid ?? -1,
    exitCode: exited.then(() => child.exitCode),
    ended: exited.then(() => child.exitCode),
    output,
    async waitUntil(ready, timeoutMs = 180_000) {
      const deadline = Date.now() + timeoutMs;
      while (!(await ready())) {
        if (!running.has(child) || Date.now() > deadline) {
          child.kill("SIGKILL");
          throw new Error(`${command} did not become ready. The end of ${logFile}:\n${output().slice(-4000)}`);
        }
        await sleep(100);
      }
    },
    async stop(signal = "SIGTERM") {
      child.kill(signal);
      await exited;
    },
  };
}

/** All are held open until the last is found, so they differ. */
export async function freePorts(count: number): Promise<number[]> {
  const servers: Server[] = [];
  for (let index = 0; index < count; index++) {
    const server = createServer();
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    servers.push(server);
  }
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => new Promise((resolve) => server.close(resolve))));
  return ports;
}

export async function freePort(): Promise<number> {
  const [port] = await freePorts(1);
  return port as number;
}

export function portAnswers(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, "127.0.0.1");
    socket.once("error", () => resolve(false));
    socket.once("connect", () => {
      socket.destroy();
      resolve(true);
    });
  });
}
