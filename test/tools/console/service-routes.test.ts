import { readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, onTestFinished, test, vi } from "vitest";
import { forget } from "../../../src/engine/operations/forget.js";
import { replay } from "../../../src/engine/replay/replay.js";
import { resolveTable } from "../../../src/engine/tables/resolve.js";
import { RetriableError } from "../../../src/errors.js";
import { MAX_HISTORY_PAGE_ROWS } from "../../../src/limits.js";
import { Indexes } from "../../../src/tools/console/index/indexes.js";
import { LiveTopology } from "../../../src/tools/console/live-topology.js";
import { currentRow } from "../../../src/tools/console/service/answers.js";
import { KeyRows } from "../../../src/tools/console/service/key-rows.js";
import { Rig, second } from "../../engine/random/rig.js";
import { linesOf, remakeSilver } from "../../engine/tables/harness.js";
import { folderWith } from "../../flow/topology/harness.js";
import { openApp } from "./harness.js";

const CONTRACT_TEXT = readFileSync("schema/openapi.json", "utf8");
const CONTRACT = JSON.parse(CONTRACT_TEXT);
const ajv = new Ajv2020({ strict: false }).addSchema(CONTRACT, "contract");

const FLOW = {
  source: { topic: "in", schema: "at TIMESTAMP" },
  key: ["id"],
  sequence_by: ["at"],
  change_type: { delete_when: "v = 'gone'" },
};
const record = (id: unknown, v: string, seconds: number) => ({ id, v, at: second(seconds) });

/** Each answer is checked against the contract: its status, its body, and that it has no member which that lacks. */
async function routesOf(rig, access = {}) {
  const { request } = await openApp(rig, access);
  const once = async (route: string, query, { table = "t.silver", headers = {} } = {}) => {
    const response = await request(`/api/v1/tables/${table}/${route}?${new URLSearchParams(query)}`, headers);
    const text = await response.text();
    const body = JSON.parse(text);
    const declared = CONTRACT.paths[`/tables/{table}/${route}`].get.responses[response.status];
    expect(declared, `${route} does not declare ${response.status}: ${text}`).toBeDefined();
    const media = declared.content?.["application/json"];
    const isValid = ajv.getSchema(
      `contract${media?.schema.$ref ?? `${declared.$ref}/content/application~1json/schema`}`,
    );
    expect(isValid(body), JSON.stringify([body, isValid.errors])).toBe(true);
    expect(Object.keys(isValid.schema.properties)).toEqual(Object.keys(body));
    expect(response.headers.get("Content-Type")).toMatch(/^application\/json/);
    return { status: response.status, retryAfter: response.headers.get("Retry-After"), text, ...body };
  };
  const ask = async (...args: Parameters<typeof once>) => {
    let answer = await once(...args);
    while (answer.code === "catching_up") {
      answer = await once(...args);
    }
    return answer;
  };
  /** The row's `v`, or else the code. */
  const outcome = async (...args: Parameters<typeof once>) => {
    const { row, code } = await ask(...args);
    return row?.v ?? code;
  };
  return { request, once, ask, outcome };
}

/** Holds back the reads of silver that `isHeld` picks, and gives them one message at a time. */
function holdSilver(rig: Rig, isHeld: (offset: number) => boolean) {
  const fetch = rig.log.fetch.bind(rig.log);
  const gate = { isWaiting: false, release: () => {} };
  const released = new Promise<void>((resolve) => {
    gate.release = resolve;
  });
  vi.spyOn(rig.log, "fetch").mockImplementation(async (positions, options) => {
    if (positions[0].topic !== "rig.t.silver") {
      return fetch(positions, options);
    }
    if (isHeld(positions[0].offset)) {
      gate.isWaiting = true;
      await released;
    }
    const [fetched] = await fetch(positions, options);
    return [{ ...fetched, messages: fetched.messages.slice(0, 1), nextOffset: positions[0].offset + 1 }];
  });
  return gate;
}

test.each(["sys", "databricks", "dbt"])("the answers are the rows that `table` prints, under %s", async (preset) => {
  const rig = await Rig.open({ ...FLOW, partitions: 2, columns: { preset } });
  await rig.feed(
    record(1, "a", 10),
    record(1, "c", 30),
    record(10, "x", 10),
    record(2, "a", 10),
    record(2, "gone", 20),
  );
  const { ask, outcome } = await routesOf(rig);
  expect(await outcome("current", { key: "1" })).toBe("c");
  await rig.feed({ ...record(1, "b", 20), added: true });
  const printed = async (options, table = "t.silver") =>
    (await linesOf(rig, table, options)).map((line) => JSON.parse(line));

  const [current] = await printed({ key: "1", current: true });
  expect((await ask("current", { key: "1" })).text).toBe(
    JSON.stringify({ table: "t.silver", key: { id: 1 }, row: current }),
  );
  for (const time of [second(15), second(20), second(21), second(30), "2030-01-01"]) {
    expect([(await ask("as-of", { key: "1", time })).row]).toEqual(await printed({ key: "1", asOf: time }));
  }
  for (const table of ["t.silver", "t.bronze"]) {
    const { history, next } = await ask("history", { key: "1" }, { table });
    expect([history.map(({ row }) => row), next]).toEqual([await printed({ key: "1" }, table), null]);
    expect(history.filter(({ latest }) => latest).map(({ row }) => row.v)).toEqual(["c"]);
  }
  expect(await outcome("current", { key: "1" }, { table: "t.bronze" })).toBe("c");
  expect(await outcome("as-of", { key: "2", time: second(15) })).toBe("a");
  expect(await outcome("as-of", { key: "2", time: second(25) })).toBe("no_row");
  expect(await outcome("current", { key: "2" })).toBe("no_row");
  expect(await outcome("history", { key: "3" })).toBe("no_such_key");
});

test.each(["json", "connect-json"])("keys and values keep every digit in %s", async (format) => {
  const source = { topic: "in", schema: "id BIGINT, price DECIMAL(38,18)" };
  const rig = await Rig.open({ source, key: ["id"], output: { format } });
  const price = "12345678901234567890.123456789012345670";
  await rig.feed(`{"id":9007199254740993,"price":${price}}`, '{"id":9007199254740992,"price":1}');
  const { text } = await (await routesOf(rig)).ask("current", { key: "9007199254740993" });
  expect(text).toContain(`"key":{"id":9007199254740993},"row":{"id":9007199254740993,"price":${price},`);
});

test("a history comes in pages, also where its rows have one time", async () => {
  const rig = await Rig.open({ key: ["id"], columns: { preset: "databricks" } });
  await rig.send(Array.from({ length: 23 }, (_, v) => ({ value: { id: 1, v }, atMs: 1000 })));
  await rig.run();
  const { ask } = await routesOf(rig);
  for (const table of ["t.silver", "t.bronze"]) {
    const pages = [await ask("history", { key: "1", limit: 5 }, { table })];
    while (pages.at(-1).next !== null) {
      pages.push(await ask("history", { key: "1", limit: 5, after: pages.at(-1).next }, { table }));
    }
    expect(pages.map(({ history }) => history.length)).toEqual([5, 5, 5, 5, 3]);
    expect(pages.flatMap(({ history }) => history.map(({ row }) => row.v))).toEqual([...Array(23).keys()]);
  }
  expect((await ask("history", { key: "1", limit: 23 })).next).toBeNull();
});

test("a key is given as for `table --key`, whole, and must fit one key", async () => {
  const rig = await Rig.open({ source: { topic: "in", schema: "id VARIANT" }, key: ["id", "region"] });
  const rows = [
    [7, "NO"],
    ["7", "NO"],
    [8, "NO"],
    ["009", "a,b&c"],
  ];
  await rig.feed(...rows.map(([id, region], v) => ({ id, region, v })));
  const { outcome } = await routesOf(rig);
  const expected = {
    "8,NO": 2,
    "region=NO,id=8.0": 2,
    '{"region":"NO","id":"7"}': 1,
    "id=009,region=a,b&c": 3,
    "id=9,region=a,b&c": "no_such_key",
    "8, NO": "no_such_key",
    "7,NO": "ambiguous_key",
    "id=8": "bad_request",
    "8": "bad_request",
    '{"id":8,"land":"NO"}': "bad_request",
  };
  for (const [key, result] of Object.entries(expected)) {
    expect(await outcome("current", { key }), key).toBe(result);
  }
});

test("a protected key is found in clear, and another secret never makes it absent", async () => {
  const flow = (secret: string) => ({
    key: ["email"],
    protect: { secret: secret.repeat(32), columns: { email: "hash" } },
  });
  const rig = await Rig.open(flow("a1"));
  await rig.feed({ email: "one@example.com", v: "a" });
  const { row, text } = await (await routesOf(rig)).ask("current", { key: "one@example.com" });
  expect([row.v, text.includes("example")]).toEqual(["a", false]);
  await rig.configure(flow("b2"));
  const answer = await (await routesOf(rig)).ask("current", { key: "one@example.com" });
  expect(answer).toMatchObject({ status: 503, error: expect.stringContaining("Set the right secret") });
});

test("a wrong request is told what is wrong", async () => {
  const silver = [{}, { name: "now", strategy: "upsert" }, { name: "all", strategy: "append" }];
  const rig = await Rig.open({ ...FLOW, silver });
  await rig.feed(record(1, "a", 1));
  const { ask, request } = await routesOf(rig);
  const faults: [route: string, query: string, table: string, status: number, error: RegExp][] = [
    ["current", "", "t.silver", 400, /needs the parameter key/],
    ["current", "key=1&time=2024-01-01", "t.silver", 400, /no parameter "time"/],
    ["current", "key=1&key=2", "t.silver", 400, /given twice/],
    ["current", "key=1", "t.silvr", 404, /no table "t.silvr".*t.silver/],
    ["current", "key=1", "t.quarantine", 400, /silver or bronze/],
    ["current", "key=1", "t.all", 400, /Ask t.bronze/],
    ["as-of", "key=2&time=soon", "t.silver", 400, /time needs a time/],
    ["as-of", "key=1&time=2024-01-01T10:00:00+02:00", "t.silver", 400, /time needs a time/],
    ["as-of", "key=1&time=2024-01-01", "t.now", 400, /strategy historize/],
    ["history", `key=1&limit=${MAX_HISTORY_PAGE_ROWS + 1}`, "t.silver", 400, /from 1 to 1000/],
    ["history", "key=1&after=2", "t.silver", 400, /`next` of the page before/],
  ];
  for (const [route, query, table, status, error] of faults) {
    expect(await ask(route, query, { table }), query).toMatchObject({ status, error: expect.stringMatching(error) });
  }
  expect(await (await request("/api/v1/tables/t.silver/latest?key=1")).json()).toMatchObject({ code: "no_such_route" });
});

test("a key that a load repeats has no one current row", async () => {
  const baseDir = folderWith({ "in/a.csv": "id,v\n1,a\n1,b\n2,c\n" });
  const rig = await Rig.open(
    { source: { files: "in/*.csv" }, key: ["id"], sequence_by: ["v"], silver: { strategy: "truncate" } },
    { baseDir },
  );
  await rig.run();
  const { outcome } = await routesOf(rig);
  expect([await outcome("current", { key: "1" }), await outcome("current", { key: "2" })]).toEqual([
    "several_rows",
    "c",
  ]);
});

test("the token guards the routes and their contract, which is the file that is shipped", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(record(1, "a", 1));
  const { ask, request } = await routesOf(rig, { token: "0123456789abcdef" });
  const headers = { Authorization: "Bearer 0123456789abcdef" };
  for (const [path, { get }] of Object.entries(CONTRACT.paths)) {
    const parameters = get.parameters.map(
      (each) => CONTRACT.components.parameters[each.$ref?.split("/").at(-1)] ?? each,
    );
    const query = parameters.filter((each) => each.in === "query" && each.required);
    const given = query.map(({ name, example }) => [name, name === "key" ? "1" : example]);
    const route = path.split("/").at(-1);
    expect((await ask(route, given)).status).toBe(401);
    expect((await ask(route, given, { headers: { ...headers, Host: "other.example" } })).status).toBe(403);
    expect((await ask(route, given, { headers })).status).toBe(200);
    const { error } = await ask(route, { unknown: "" }, { headers });
    expect(error).toContain(
      `It takes: ${parameters
        .slice(1)
        .map(({ name }) => name)
        .join(", ")}.`,
    );
  }
  expect((await request("/api/v1/tables/t.silver/current?key=1", headers, "DELETE")).status).toBe(405);
  expect((await request("/api/v1/openapi.json")).status).toBe(401);
  expect(await (await request("/api/v1/openapi.json", headers)).text()).toBe(CONTRACT_TEXT);
});

test("hidden and erased rows are absent, and a replay shows at once", async () => {
  const flow = { ...FLOW, row_filter: { silver: "v <> 'hidden'" } };
  const rig = await Rig.open(flow);
  await rig.feed(record(1, "a", 1), record(2, "hidden", 1), record(3, "a", 1));
  const { ask, outcome } = await routesOf(rig);
  expect((await ask("history", { key: "2" })).text).toBe((await ask("history", { key: "99" })).text);
  await rig.feed(record(1, "hidden", 2));
  expect(await outcome("current", { key: "1" })).toBe("no_row");
  expect((await ask("history", { key: "1" })).history.map(({ row }) => row.v)).toEqual(["a"]);

  await rig.configure({ ...flow, columns: { preset: "databricks" } });
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  expect(Object.keys((await ask("current", { key: "3" })).row)).toContain("__END_AT");
  await forget(rig.topology, "t", "3", rig.options);
  expect(await outcome("history", { key: "3" })).toBe("no_such_key");
});

test("it never calls a key absent before the flow has run, while it catches up, or while the log is away", async () => {
  const rig = await Rig.open(FLOW);
  const { once, outcome } = await routesOf(rig);
  const unknown = (code: string, error: RegExp) => ({
    status: 503,
    retryAfter: "1",
    code,
    error: expect.stringMatching(error),
  });
  expect(await once("current", { key: "2" })).toMatchObject(unknown("unavailable", /has not run yet/));

  await rig.feed(record(1, "a", 1), record(2, "b", 1));
  const gate = holdSilver(rig, (offset) => offset === 1);
  await expect.poll(() => once("current", { key: "2" })).toMatchObject(unknown("catching_up", /50%/));
  gate.release();
  expect(await outcome("current", { key: "2" })).toBe("b");

  const bounds = rig.log.bounds.bind(rig.log);
  const spy = vi.spyOn(rig.log, "bounds").mockRejectedValue(new RetriableError("No broker answers."));
  expect(await once("current", { key: "3" })).toMatchObject(unknown("unavailable", /No broker answers/));
  let answer = () => {};
  const silence = new Promise<void>((resolve) => {
    answer = resolve;
  });
  spy.mockImplementation((partitions) => silence.then(() => bounds(partitions)));
  expect(await once("current", { key: "3" })).toMatchObject(unknown("unavailable", /log does not answer/));
  answer();
  expect(await outcome("current", { key: "3" })).toBe("no_such_key");
});

test("a deleted topic that a replay has refilled past the index is read from its start", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(record(8, "a", 1), record(9, "a", 1));
  const { outcome } = await routesOf(rig);
  expect(await outcome("current", { key: "8" })).toBe("a");
  await rig.feed(...[1, 2, 3, 4, 5].map((key) => record(key, "b", 1)));
  await rig.log.deleteTopics(["rig.t.silver"]);
  await replay(rig.topology, "t", { ...rig.options, from: { kind: "bronze" }, inPlace: true });
  expect(await outcome("current", { key: "1" })).toBe("b");
});

test("a topic that was made anew is read from its start", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(record(1, "a", 1), record(2, "a", 1));
  const { outcome } = await routesOf(rig);
  expect(await outcome("current", { key: "1" })).toBe("a");
  await remakeSilver(rig, [3]);
  expect(await outcome("current", { key: "3" })).toBe("anew");
  expect(await outcome("current", { key: "1" })).toBe("no_such_key");
  await rig.log.deleteTopics(["rig.t.silver"]);
  expect(await outcome("current", { key: "3" })).toBe("unavailable");
});

test("a lookup never sees half of a commit", async () => {
  const rig = await Rig.open(FLOW);
  await rig.feed(record(1, "a", 1));
  const indexes = await Indexes.open(rig.log, new LiveTopology(rig.log, rig.topology, rig.logger), rig.logger);
  onTestFinished(() => indexes.close());
  const table = resolveTable(rig.topology, "t.silver");
  await expect.poll(async () => (await indexes.of(table))[0].indexedPercent).toBeUndefined();
  const [{ index, control }] = await indexes.of(table);
  const current = async () => JSON.parse(await currentRow(new KeyRows(table, index, control, "1"))).row.v;

  // Offset 1 closes the first version, and offset 2 opens the second.
  const gate = holdSilver(rig, (offset) => offset === 2);
  await rig.feed(record(1, "b", 2));
  const later = indexes.of(table);
  await expect.poll(() => gate.isWaiting).toBe(true);
  expect(await current()).toBe("a");
  gate.release();
  await later;
  await expect.poll(current).toBe("b");
});
