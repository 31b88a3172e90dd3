import type { Block } from "./block.js";
import type { ClusterInput } from "./model.js";

const EVENT_HUB_PORT = 9093;
const MECHANISMS = ["plain", "scram-sha-256", "scram-sha-512"] as const;
const SERVER_SECRETS: readonly string[] = [
  "kafka_source_servers_secrets_scope",
  "kafka_sink_servers_secret_scope",
  "kafka_sink_servers_secrets_scope",
];

export interface EventHub {
  readonly name: string | undefined;
  readonly host: string;
  readonly port: number;
  readonly connectionString: string;
}

/** A secret is read from the environment variable `SCOPE_KEY`. */
function secret(block: Block, key: string, ...parts: (string | undefined)[]): string {
  const name = parts
    .filter((part) => part !== undefined)
    .join("_")
    .toUpperCase()
    .replaceAll(/\W/g, "_")
    .replace(/^\d/, "_$&");
  block.note("mapped", key, `the environment variable ${name}`);
  return `\${${name}}`;
}

/** The connection that Spark's Kafka options describe. They may stand in either block. */
export function kafkaCluster(details: Block, options: Block = details): ClusterInput | undefined {
  const holder = (key: string): Block => (options.has(key) && !details.has(key) ? options : details);
  const text = (key: string): string | undefined => {
    holder(key).mapped(key, "the cluster");
    return holder(key).text(key);
  };
  const scopes = SERVER_SECRETS.filter((stem) => details.has(`${stem}_key`)).map((stem) =>
    secret(details, `${stem}_key`, details.text(`${stem}_name`), details.text(`${stem}_key`)),
  );
  const servers = text("kafka.bootstrap.servers") ?? scopes[0];
  const protocols = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
  const protocol = holder("kafka.security.protocol").choice("kafka.security.protocol", protocols);
  holder("kafka.security.protocol").mapped("kafka.security.protocol", "the cluster");
  const tls = trustOf(holder("kafka.ssl.truststore.location")) ?? (protocol?.endsWith("SSL") || undefined);
  const sasl = protocol?.startsWith("SASL")
    ? saslOf(holder("kafka.sasl.jaas.config"), holder("kafka.sasl.mechanism"))
    : undefined;
  for (const block of new Set([details, options])) {
    for (const key of block.unread().filter((each) => /^kafka\.ssl\.(?:key|truststore)/.test(each))) {
      block.node(key);
      const remedy =
        "Export it as PEM, remove this key, and set `tls` with `ca`, `cert` and `key` in the companion file.";
      block.note("decision", key, `Cupel does not read Java key stores. ${remedy}`);
    }
  }
  return servers === undefined ? undefined : { brokers: servers.split(/\s*,\s*/), tls, sasl };
}

function trustOf(block: Block): ClusterInput["tls"] {
  const key = "kafka.ssl.truststore.location";
  const location = block.text(key);
  if (location !== undefined && !/\.(?:pem|crt|cer)$/i.test(location)) {
    return block.note("decision", key, "Cupel does not read Java key stores. Export it as PEM, and name that file.");
  }
  block.node("kafka.ssl.truststore.type");
  block.mapped(key, "tls.ca");
  return location === undefined ? undefined : { ca: location };
}

/** A password in the file is never copied, since the topology may be printed or stored. */
function saslOf(block: Block, mechanismBlock: Block): ClusterInput["sasl"] {
  const key = "kafka.sasl.jaas.config";
  const mechanism = mechanismBlock.choice("kafka.sasl.mechanism", MECHANISMS) ?? "plain";
  const config = block.text(key) ?? "";
  const username = /\busername\s*=\s*["']([^"']+)/.exec(config)?.[1];
  if (username === undefined) {
    return block.note("fault", key, 'Expected a login module with username="..." and password="...".');
  }
  const variable = /\bpassword\s*=\s*["'](\$\{\w+\})["']/.exec(config)?.[1];
  return {
    mechanism,
    username,
    password: variable ?? secret(block, key, "KAFKA", username.replace("$", ""), "PASSWORD"),
  };
}

export function eventHub(block: Block, options: Block = block): EventHub {
  block.require("eventhub.namespace", "eventhub.name", "eventhub.accessKeyName");
  const namespace = block.text("eventhub.namespace") ?? "";
  const host = /[.:]|^localhost$/.test(namespace) ? namespace : `${namespace}.servicebus.windows.net`;
  const keyName = block.text("eventhub.accessKeyName");
  const secretName = block.text("eventhub.accessKeySecretName") ?? keyName;
  const key = secret(block, "eventhub.accessKeyName", block.text("eventhub.secretsScopeName"), secretName);
  const port = Number(block.text("eventhub.port") ?? EVENT_HUB_PORT);
  if (!Number.isInteger(port)) {
    block.note("fault", "eventhub.port", "Expected a port number.");
  }
  for (const holder of new Set([block, options])) {
    holder.choice("kafka.sasl.mechanism", ["PLAIN"]);
    holder.choice("kafka.security.protocol", ["SASL_SSL"]);
  }
  block.mapped("eventhub.namespace", `Kafka at ${host}:${port}, over SASL_SSL PLAIN`);
  const connectionString = `Endpoint=sb://${host}/;SharedAccessKeyName=${keyName};SharedAccessKey=${key}`;
  return { name: block.text("eventhub.name"), host, port, connectionString };
}

export function eventHubCluster({ host, port, connectionString }: EventHub): ClusterInput {
  const sasl = { mechanism: "plain", username: "$ConnectionString", password: connectionString } as const;
  return { brokers: [`${host}:${port}`], tls: true, sasl };
}
