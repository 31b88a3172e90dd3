import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type KafkaCluster, startCluster } from "./kafka-cluster.js";
import { runProgram, temporaryFolder } from "./process.js";

export const PASSWORD = "test-password";
/** May do anything, by any mechanism. */
export const ADMIN = "admin";
/** Has only the ACLs that a test gives it. Logs in with PLAIN. */
export const LIMITED = "limited";
/** Event Hubs' fixed user, and a password in the form of its connection strings. Logs in with PLAIN. */
const EVENT_HUB_USER = "$ConnectionString";
export const CONNECTION_STRING = `Endpoint=sb://127.0.0.1/;SharedAccessKeyName=test;SharedAccessKey=${PASSWORD}=`;
export const OAUTH_SESSION_MS = 2000;

export interface SecuredKafka extends KafkaCluster {
  /** PEM files. The broker's certificate names 127.0.0.1 alone, and it does not trust the stranger's. */
  readonly files: Readonly<Record<"ca" | "cert" | "key" | "strangerCert" | "strangerKey", string>>;
  /** SASL runs over TLS and offers PLAIN, both SCRAMs and OAUTHBEARER. PLAINTEXT may do anything. */
  listener(name: "PLAINTEXT" | "TLS" | "MUTUAL" | "SASL"): string[];
}

/** A token that the broker's development validator takes. */
export function unsignedToken(subject: string, lifetimeSeconds: number): string {
  const claims = { sub: subject, exp: Date.now() / 1000 + lifetimeSeconds };
  const parts = [{ alg: "none" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"));
  return `${parts.join(".")}.`;
}

export async function startSecuredKafka(): Promise<SecuredKafka> {
  const folder = temporaryFolder("certificates");
  const path = (name: string): string => join(folder, name);
  await createCertificates(folder);
  const login = (module: string, options = ""): string =>
    `org.apache.kafka.common.security.${module}LoginModule required ${options};`;
  const sasl = "listener.name.sasl";
  const users = `user_${ADMIN}="${PASSWORD}" user_${LIMITED}="${PASSWORD}" user_${EVENT_HUB_USER}="${CONNECTION_STRING}"`;
  const cluster = await startCluster({
    listeners: { TLS: "SSL", MUTUAL: "SSL", SASL: "SASL_SSL" },
    formatArguments: [256, 512].map((bits) => `--add-scram=SCRAM-SHA-${bits}=[name=${ADMIN},password=${PASSWORD}]`),
    properties: {
      "ssl.keystore.type": "PEM",
      "ssl.keystore.location": path("broker-store.pem"),
      "ssl.truststore.type": "PEM",
      "ssl.truststore.location": path("ca.pem"),
      "listener.name.mutual.ssl.client.auth": "required",
      [`${sasl}.sasl.enabled.mechanisms`]: "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
      [`${sasl}.plain.sasl.jaas.config`]: login("plain.Plain", users),
      [`${sasl}.scram-sha-256.sasl.jaas.config`]: login("scram.Scram"),
      [`${sasl}.scram-sha-512.sasl.jaas.config`]: login("scram.Scram"),
      [`${sasl}.oauthbearer.sasl.jaas.config`]: login("oauthbearer.OAuthBearer", 'unsecuredLoginStringClaim_sub="x"'),
      [`${sasl}.oauthbearer.connections.max.reauth.ms`]: String(OAUTH_SESSION_MS),
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "super.users": `User:ANONYMOUS;User:${ADMIN};User:CN=client;User:${EVENT_HUB_USER}`,
    },
  });
  return {
    ...cluster,
    files: {
      ca: path("ca.pem"),
      cert: path("client.pem"),
      key: path("client.key"),
      strangerCert: path("stranger.pem"),
      strangerKey: path("stranger.key"),
    },
    listener: (name) => cluster.nodes.map((node) => node.address(name)),
    async stop() {
      await cluster.stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

async function createCertificates(cwd: string): Promise<void> {
  const openssl = (command: string): Promise<string> => runProgram("openssl", command.split(" "), { cwd });
  const newKey = (name: string): string => `-newkey rsa:2048 -nodes -keyout ${name}.key -subj /CN=${name}`;
  writeFileSync(join(cwd, "extensions"), "subjectAltName=IP:127.0.0.1\n");
  for (const name of ["ca", "stranger"]) {
    await openssl(`req -x509 ${newKey(name)} -days 2 -out ${name}.pem`);
  }
  for (const name of ["broker", "client"]) {
    await openssl(`req ${newKey(name)} -out ${name}.csr`);
    await openssl(
      `x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -days 2 -extfile extensions -out ${name}.pem`,
    );
  }
  const store = ["broker.key", "broker.pem"].map((name) => readFileSync(join(cwd, name), "utf8"));
  writeFileSync(join(cwd, "broker-store.pem"), store.join(""));
}
