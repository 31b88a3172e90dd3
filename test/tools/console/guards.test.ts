import { expect, onTestFinished, test } from "vitest";
import { silentLogger } from "../../../src/logger.js";
import { checkAccess } from "../../../src/tools/console/guards.js";
import { startConsole } from "../../../src/tools/console/server.js";
import { Rig } from "../../engine/random/rig.js";
import { openApp } from "./harness.js";

const TOKEN = "0123456789abcdef";
const SHARED = { host: "0.0.0.0", token: TOKEN, allowedHosts: ["Console.example"] };

const app = async (access = {}) => openApp(await Rig.open({ key: ["id"] }), access);

test.each([
  [{}, "localhost", 200],
  [{}, "127.0.0.1:4780", 200],
  [{}, "[::1]:4780", 200],
  [{}, "other.example", 403],
  [{}, "localhost.other.example", 403],
  [{}, "127.0.0.1.other.example", 403],
  [{}, "other.example@localhost", 403],
  [{}, "192.0.2.1", 403],
  [{}, "", 403],
  [SHARED, "192.0.2.1:4780", 200],
  [SHARED, "console.EXAMPLE", 200],
  [SHARED, "other.example", 403],
])("under %j the Host header %j gets %i", async (access, Host, status) => {
  const { request } = await app(access);
  for (const path of ["/", "/api/outline"]) {
    expect((await request(path, { Host, Authorization: `Bearer ${TOKEN}` })).status).toBe(status);
  }
});

test.each(["0.0.0.0", "::", "192.0.2.1", "console.example"])("%s needs a good token", (name) => {
  expect(() => checkAccess({ host: name })).toThrow(/needs a token/);
  expect(() => checkAccess({ host: "127.0.0.1", allowedHosts: [name] })).toThrow(/needs a token/);
  expect(() => checkAccess({ host: name, token: "short" })).toThrow(/at least 16/);
  expect(() => checkAccess({ host: name, token: TOKEN })).not.toThrow();
});

test("with a token, no data is served without it", async () => {
  const { request } = await app(SHARED);
  for (const route of ["outline", "flows", "keys", "history", "quarantine", "lineage", "catalog"]) {
    for (const headers of [{}, { Authorization: `Bearer ${TOKEN}0` }, { Authorization: TOKEN }]) {
      expect((await request(`/api/${route}?token=${TOKEN}`, headers)).status).toBe(401);
    }
  }
  expect((await request("/")).status).toBe(200);
});

test("writes, other sites and other files are refused, and every answer has the policy", async () => {
  const { request } = await app();
  const answers = [
    await request("/"),
    await request("/main.js"),
    await request("/api/keys"),
    await request("/api/flows", { "Sec-Fetch-Site": "cross-site" }),
    await request("/api/flows", {}, "POST"),
    await request("/..%2Fapp.js"),
    await request("/missing.js"),
    await request("/", { Host: "other.example" }),
  ];
  expect(answers.map(({ status }) => status)).toEqual([200, 200, 400, 403, 405, 404, 404, 403]);
  for (const { headers } of answers) {
    expect(headers.get("Content-Security-Policy")).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(headers.get("Cache-Control")).toBe("no-store");
  }
});

test("a port that is taken is reported with the remedy", async () => {
  const { log, topology } = await Rig.open({ key: ["id"] });
  const options = { host: "127.0.0.1", port: 0, logger: silentLogger };
  const first = await startConsole(log, topology, options);
  onTestFinished(() => first.close());
  const port = Number(new URL(first.url).port);
  await expect(startConsole(log, topology, { ...options, port })).rejects.toThrow(/EADDRINUSE.*--listen/);
});
