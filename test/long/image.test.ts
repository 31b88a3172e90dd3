import { beforeAll, describe, expect, it, onTestFinished } from "vitest";
import { uniqueName } from "../services/kafka.js";
import { dockerAnswers, runProgram } from "../services/process.js";

const IMAGE = "cupel-test";
/** As the Kubernetes manifest has it. None of these commands needs a network. */
const CONFINED = ["--read-only", "--tmpfs", "/tmp", "--cap-drop", "ALL", "--network", "none"];

const docker = async (...args: string[]) => (await runProgram("docker", args)).trim();

describe.runIf(await dockerAnswers())("the image", () => {
  beforeAll(() => docker("build", "--tag", IMAGE, ".").then(() => {}), 900_000);

  it("runs an example on its volume, without root and with a read-only root", async () => {
    const volume = uniqueName("cupel");
    onTestFinished(() => docker("volume", "rm", volume).then(() => {}));
    const cupel = (...args: string[]) =>
      docker("run", "--rm", ...CONFINED, "--volume", `${volume}:/var/lib/cupel`, IMAGE, ...args);

    await cupel("init");
    await cupel("run", "topology.yaml", "--once");

    const sql = "SELECT id, city FROM customers.current ORDER BY id";
    expect(await cupel("query", "topology.yaml", sql, "--format", "csv")).toBe("id,city\n2,Lisbon\n3,Kyoto");
    expect(await docker("inspect", "--format", "{{.Config.User}}", IMAGE)).toBe("1000:1000");
  });

  it("ends on SIGTERM in a command that has no handler for it", async () => {
    // It waits for a topology that never comes.
    const container = await docker("run", "--detach", "--interactive", ...CONFINED, IMAGE, "check", "/dev/stdin");
    onTestFinished(() => docker("rm", "--force", "--volumes", container).then(() => {}));
    await expect.poll(() => docker("top", container)).toContain("node ");

    await docker("stop", container);

    expect(await docker("inspect", "--format", "{{.State.ExitCode}}", container)).toBe("143");
  });
});
