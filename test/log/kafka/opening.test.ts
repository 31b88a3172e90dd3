import { type AddressInfo, createServer, type Socket } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { CupelError, UsageError } from "../../../src/errors.js";
import { openKafkaLog } from "../../../src/log/kafka/kafka-log.js";
import { kafkaSettings } from "../../../src/log/kafka/settings.js";
import { silentLogger } from "../../../src/logger.js";
import { freePort } from "../../services/process.js";

const failureOf = (broker: string) =>
  openKafkaLog(kafkaSettings.parse({ brokers: [broker] }), silentLogger).catch((error) => error);

test("a closed port is one clear error", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const error = await failureOf(address);
  expect(error.constructor).toBe(CupelError);
  expect(error.message).toContain(address);
  expect(error.message).toMatch(/ECONNREFUSED.*kafka\.brokers/);
});

test.each<[string, (socket: Socket) => void]>([
  ["hangs up", (socket) => socket.end()],
  ["speaks HTTP", (socket) => socket.end("HTTP/1.1 400 Bad Request\r\n\r\n")],
  ["sends a negative length", (socket) => socket.write(Buffer.alloc(16, 0xff))],
  ["sends an empty frame", (socket) => socket.write(Buffer.alloc(4))],
  ["sends a short answer", (socket) => socket.write(Buffer.from([0, 0, 0, 5, 0, 0, 0, 0, 0]))],
])("a server that %s is one clear error", async (_, answer) => {
  const server = createServer((socket) => socket.on("error", () => {}).once("data", () => answer(socket)));
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const error = await failureOf(`127.0.0.1:${(server.address() as AddressInfo).port}`);
  expect(error.constructor).toBe(CupelError);
  expect(error.message).toMatch(/did not answer.*kafka\.brokers/);
});

test.each(["", "host:port", "host:70000", "kafka://user:hidden@host:9092"])("%j is not an address", async (broker) => {
  const error = await failureOf(broker);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).not.toContain("hidden");
});

test.each([
  [{ tls: { cert: "client.pem" } }, /both `cert` and `key`/],
  [{ sasl: { mechanism: "plain", username: "user" } }, /needs `username` and `password`/],
  [{ sasl: { mechanism: "oauthbearer", token: "a", token_file: "b" } }, /exactly one/],
  [{ sasl: { mechanism: "oauthbearer", token_url: "https://login.example" } }, /needs `client_id`/],
])("the incomplete settings %j are refused", (settings, message) => {
  expect(() => kafkaSettings.parse(settings)).toThrow(message);
});
