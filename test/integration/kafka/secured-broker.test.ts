import { copyFileSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import {
  AclOperationTypes,
  AclPermissionTypes,
  AclResourceTypes,
  Kafka,
  logLevel,
  ResourcePatternTypes,
} from "kafkajs";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { CupelError, RetriableError } from "../../../src/errors.js";
import type { Log } from "../../../src/log/log.js";
import { cupel, jsonLines } from "../../cli/harness.js";
import { folderWith } from "../../flow/columns/harness.js";
import { uniqueName } from "../../services/kafka.js";
import {
  ADMIN,
  LIMITED,
  OAUTH_SESSION_MS,
  PASSWORD,
  type SecuredKafka,
  startSecuredKafka,
  unsignedToken,
} from "../../services/kafka-secured.js";
import { connect, createTopic, join, openLog, outboxOf, readValues, type Settings, tasksOf } from "./harness.js";

let kafka: SecuredKafka;
beforeAll(async () => {
  kafka = await startSecuredKafka();
});
afterAll(() => kafka?.stop());

const tls = (listener: "PLAINTEXT" | "TLS" | "MUTUAL" | "SASL", files = {}): Settings => ({
  brokers: kafka.listener(listener),
  tls: { ca: kafka.files.ca, ...files },
});
const sasl = (settings: Settings["sasl"]): Settings => ({ ...tls("SASL"), sasl: settings });
const login = (mechanism: "plain" | "scram-sha-256" | "scram-sha-512", password = PASSWORD, username = ADMIN) =>
  sasl({ mechanism, username, password });

async function roundTrip(log: Log) {
  const topic = await createTopic(log);
  await (await log.openProducer(uniqueName("task"))).commit(outboxOf(topic, ["value"]), "", []);
  expect(await readValues(log, topic)).toEqual(["value"]);
}

/** Issues tokens to the client `app` with the password. */
async function tokenEndpoint(client_secret: string) {
  const server = createServer((request, response) => {
    response.statusCode = request.headers.authorization === `Basic ${btoa(`app:${PASSWORD}`)}` ? 200 : 401;
    const refusal = { error: "invalid_client", error_description: `${client_secret} is wrong` };
    response.end(JSON.stringify(response.statusCode === 200 ? { access_token: unsignedToken(ADMIN, 600) } : refusal));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const token_url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/token`;
  return sasl({ mechanism: "oauthbearer", token_url, client_id: "app", client_secret });
}

type Setup = () => Settings | Promise<Settings>;

test.each<[string, Setup]>([
  ["TLS", () => tls("TLS")],
  ["mutual TLS", () => tls("MUTUAL", { cert: kafka.files.cert, key: kafka.files.key })],
  ["PLAIN", () => login("plain")],
  ["SCRAM-SHA-256", () => login("scram-sha-256")],
  ["SCRAM-SHA-512", () => login("scram-sha-512")],
  ["a token", () => sasl({ mechanism: "oauthbearer", token: unsignedToken(ADMIN, 600), extensions: { a: "b" } })],
  ["client credentials", () => tokenEndpoint(PASSWORD)],
])("commits and reads with %s", async (_, setup) => {
  await roundTrip(await openLog(await setup()));
});

test.each<[string, Setup, RegExp]>([
  ["no TLS", () => ({ brokers: kafka.listener("TLS") }), /set kafka\.tls/],
  ["TLS on a plain port", () => tls("PLAINTEXT"), /listener/],
  ["an unknown authority", () => ({ ...tls("TLS"), tls: true }), /kafka\.tls\.ca/],
  [
    "another host name",
    () => ({ ...tls("TLS"), brokers: [kafka.listener("TLS")[0].replace("127.0.0.1", "localhost")] }),
    /host name/,
  ],
  ["a missing file", () => tls("TLS", { ca: `${kafka.files.ca}.missing` }), /cannot be read.*kafka\.tls\.ca/],
  [
    "a key of another certificate",
    () => tls("MUTUAL", { cert: kafka.files.cert, key: kafka.files.strangerKey }),
    /belong together/,
  ],
  ["no client certificate", () => tls("MUTUAL"), /kafka\.tls\.cert/],
  [
    "a stranger's certificate",
    () => tls("MUTUAL", { cert: kafka.files.strangerCert, key: kafka.files.strangerKey }),
    /kafka\.tls\.cert/,
  ],
  ["no login", () => tls("SASL"), /set kafka\.sasl/],
  ["a login where none is used", () => ({ ...login("plain"), ...tls("TLS") }), /Remove kafka\.sasl/],
  ["a wrong PLAIN password", () => login("plain", "hidden"), /refused the login/],
  ["a wrong SCRAM password", () => login("scram-sha-512", "hidden"), /refused the login/],
  ["an expired token", () => sasl({ mechanism: "oauthbearer", token: unsignedToken(ADMIN, -60) }), /refused the OAuth/],
  ["a wrong client secret", () => tokenEndpoint("hidden"), /status 401, invalid_client/],
])("opening with %s names the remedy", async (_, setup, remedy) => {
  const error = await connect(await setup()).catch((caught) => caught);
  expect(error.constructor).toBe(CupelError);
  expect(error.message).toMatch(remedy);
  expect(error.message).not.toMatch(/hidden|\n/);
});

test("cupel init logs in over TLS, and writes a topology that does too and holds no password", async () => {
  const log = await openLog({ brokers: kafka.brokers });
  const topic = await createTopic(log);
  await log.append(outboxOf(topic, ['{"id":1,"city":"Oslo"}']));
  const folder = folderWith({});
  copyFileSync(kafka.files.ca, `${folder}/ca.pem`);
  const file = "project/topology.yaml";
  const address = ["--brokers", kafka.listener("SASL").join(), "--tls-ca", "ca.pem"];
  const user = ["--sasl", "scram-sha-512", "--sasl-user", ADMIN];
  const init = (password: string | undefined) => {
    vi.stubEnv("KAFKA_PASSWORD", password);
    return cupel(folder, "init", topic, ...address, ...user, "--name", uniqueName("shop"), "--output", file);
  };
  onTestFinished(() => void vi.unstubAllEnvs());

  expect(await init(undefined)).toMatchObject({ code: 2, stderr: expect.stringMatching(/KAFKA_PASSWORD is not set/) });
  const refused = await init("hidden");
  expect(refused.stderr).toMatch(/refused the login/);
  expect(refused.stderr).not.toContain("hidden");
  expect(existsSync(`${folder}/${file}`)).toBe(false);

  const written = await init(PASSWORD);
  expect(written.code).toBe(0);
  expect(readFileSync(`${folder}/${file}`, "utf8") + written.stdout + written.stderr).not.toContain(PASSWORD);
  const table = /cupel table \S+ (\S+)/.exec(written.stderr)?.[1] ?? "";
  expect(await cupel(folder, "run", file, "--once")).toMatchObject({ code: 0 });
  const { stdout } = await cupel(folder, "table", file, table, "--format", "jsonl");
  expect(jsonLines(stdout)).toMatchObject([{ id: 1, city: "Oslo" }]);
});

test("commits outlast a session, which is renewed from the token file, even for another principal", async () => {
  const token_file = `${kafka.files.ca}.token`;
  writeFileSync(token_file, `${unsignedToken(ADMIN, 600)}\n`);
  const log = await openLog(sasl({ mechanism: "oauthbearer", token_file }));
  const topic = await createTopic(log, 2);
  const producer = await log.openProducer(uniqueName("task"));
  for (const untilMs = Date.now() + 1.5 * OAUTH_SESSION_MS; Date.now() < untilMs; ) {
    await producer.commit(outboxOf(topic, ["value"]), "", []);
    await log.fetch([{ topic, partition: 1, offset: 0 }], { waitMs: 100, maxBytes: 1000 });
  }
  writeFileSync(token_file, unsignedToken("ANONYMOUS", 600));
  for (const untilMs = Date.now() + OAUTH_SESSION_MS; Date.now() < untilMs; ) {
    await log.fetch([{ topic, partition: 1, offset: 0 }], { waitMs: 100, maxBytes: 1000 });
  }
  writeFileSync(token_file, unsignedToken(ADMIN, -60));
  await expect.poll(() => log.describeTopics([topic]).catch(String)).toMatch(/refused the OAuth token/);
});

test("a certificate or a token file that is half renewed is waited for", async () => {
  const folder = folderWith({ token: unsignedToken(ADMIN, 600) });
  const [key, token_file] = [`${folder}/client.key`, `${folder}/token`];
  copyFileSync(kafka.files.key, key);
  const cases = [
    [tls("MUTUAL", { cert: kafka.files.cert, key }), key, readFileSync(kafka.files.strangerKey), /belong together/],
    [sasl({ mechanism: "oauthbearer", token_file }), token_file, "", /token file .* is empty/],
  ] as const;
  for (const [settings, file, halfRenewed, message] of cases) {
    const log = await openLog(settings);
    const whole = readFileSync(file);
    writeFileSync(file, halfRenewed);
    // The first topic takes a new connection.
    const error = await createTopic(log).catch((caught) => caught);
    expect(error).toBeInstanceOf(RetriableError);
    expect(error.message).toMatch(message);
    writeFileSync(file, whole);
    await roundTrip(log);
  }
});

test("missing ACLs are named, and the documented ones are enough", async () => {
  const name = uniqueName("shop");
  const source = await createTopic(await openLog({ brokers: kafka.brokers }));
  const log = await openLog(login("plain", PASSWORD, LIMITED));
  const route = { name: `${name}.route`, partitions: 1, config: {} };
  await expect(log.describeTopics([source])).rejects.toThrow(/ACL for Describe on the topic/);
  await expect(log.openProducer(`${name}.0`)).rejects.toThrow(/ACL for Write on the transactional id/);
  const refused = await join(log, { group: name, instance: "one", tasks: [] });
  await expect.poll(() => String(refused.failures)).toMatch(/ACL for Read on the group/);

  const { TOPIC, GROUP, TRANSACTIONAL_ID } = AclResourceTypes;
  const { READ, WRITE, CREATE, DELETE, DESCRIBE_CONFIGS } = AclOperationTypes;
  const allow = (resourceType: number, resourceName: string, operations: number[]) =>
    operations.map((operation) => ({
      resourceType,
      resourceName,
      operation,
      resourcePatternType: ResourcePatternTypes.PREFIXED,
      principal: `User:${LIMITED}`,
      host: "*",
      permissionType: AclPermissionTypes.ALLOW,
    }));
  const admin = new Kafka({ brokers: kafka.brokers, logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  onTestFinished(() => admin.disconnect());
  const acl = [
    ...allow(TOPIC, name, [READ, WRITE, CREATE, DESCRIBE_CONFIGS]),
    ...allow(GROUP, name, [READ]),
    ...allow(TRANSACTIONAL_ID, name, [WRITE]),
    ...allow(TOPIC, source, [READ]),
  ];
  await admin.createAcls({ acl });
  await expect.poll(() => log.describeTopics([source]).then((found) => found.size)).toBe(1);

  await log.createTopics([route]);
  expect(await log.topicConfig(route.name)).toHaveProperty(["cleanup.policy"], "delete");
  const { membership } = await join(log, { group: name, instance: "one", tasks: tasksOf("flow", 1) });
  expect(await membership.confirm({ flow: "flow", partition: 0 })).toBe(true);
  expect(await log.describeGroup(name)).toHaveLength(1);
  const producer = await log.openProducer(`${name}.0`);
  const [end] = await producer.commit(outboxOf(route.name, ["a"]), name, [{ topic: source, partition: 0, offset: 0 }]);
  expect(await readValues(log, route.name)).toEqual(["a"]);
  await expect(log.append(outboxOf(source, ["a"]))).rejects.toThrow(/ACL for Write on the topic/);
  await expect(log.trim(end)).rejects.toThrow(/ACL for Delete on the topic/);
  await admin.createAcls({ acl: allow(TOPIC, route.name, [DELETE]) });
  await expect.poll(() => log.trim(end).then(() => "trimmed")).toBe("trimmed");
});

test("an outage is retriable, and the same log and member go on afterwards", async () => {
  const log = await openLog(login("scram-sha-256"));
  const topic = await createTopic(log);
  const [id, task] = [uniqueName("task"), { flow: "flow", partition: 0 }];
  const member = await join(log, { group: uniqueName("group"), instance: "one", tasks: [task] });
  expect(await member.membership.confirm(task)).toBe(true);
  const producer = await log.openProducer(id);
  await producer.commit(outboxOf(topic, ["before"]), "", []);
  const [{ end }] = await log.bounds([{ topic, partition: 0 }]);
  const waiting = log.fetch([{ topic, partition: 0, offset: end }], { waitMs: 3_600_000, maxBytes: 1000 });
  waiting.catch(() => {});

  await kafka.nodes[0].stop();
  const calls = [
    waiting,
    producer.commit(outboxOf(topic, ["during"]), "", []),
    log.describeTopics([topic]),
    log.openProducer(uniqueName("task")),
    member.membership.confirm(task),
  ];
  for (const outcome of await Promise.allSettled(calls)) {
    expect(outcome).toEqual({ status: "rejected", reason: expect.any(RetriableError) });
  }

  await kafka.nodes[0].start();
  await expect.poll(() => member.membership.confirm(task)).toBe(true);
  await (await log.openProducer(id)).commit(outboxOf(topic, ["after"]), "", []);
  expect(await readValues(log, topic)).toEqual(["before", "after"]);
  expect(member.failures).toEqual([]);

  // The restart began a new leader epoch. A reader that saw the old one go further has read what the log no longer has.
  const [{ landmark }] = await log.fetch([{ topic, partition: 0, offset: 0 }], { waitMs: 0, maxBytes: 1 });
  const goOnAt = (offset: number) =>
    log.fetch([{ topic, partition: 0, offset, landmark: { ...landmark, offset } }], { waitMs: 0, maxBytes: 1000 });
  expect((await goOnAt(end))[0].messages).toHaveLength(1);
  await expect(goOnAt(end + 1)).rejects.toMatchObject({ replacedFrom: end });
});
