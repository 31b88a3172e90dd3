// `cupel --help` loads this file, and must be quick, so it imports types alone.
import type { Handler } from "./invocation.js";

export interface OptionEntry {
  readonly flags: string;
  readonly description: string;
  readonly choices?: readonly string[];
  readonly byDefault?: unknown;
  /** Throws an error that says what is expected. */
  readonly parse?: (text: string) => unknown;
}

export interface CommandEntry {
  /** The name and the arguments, as commander reads them. */
  readonly usage: string;
  readonly description: string;
  readonly options?: readonly OptionEntry[];
  readonly subcommands?: readonly CommandEntry[];
  /** True if it ends in its own way on SIGINT and SIGTERM, also on one that comes while it loads. */
  readonly hearsInterrupts?: boolean;
  readonly load?: () => Promise<{ default: Handler<never> }>;
}

function countUpTo(limit: number): (text: string) => number {
  return (text) => {
    if (!/^[1-9]\d*$/.test(text) || Number(text) > limit) {
      throw new Error(`Expected a whole number from 1 to ${limit}.`);
    }
    return Number(text);
  };
}

function address(text: string): { host: string; port: number } {
  const [, bracketed, plain, port] = /^(?:(?:\[([^\]]+)\]|([^:]*)):)?(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535) {
    throw new Error("Expected a port, or host:port.");
  }
  return { host: bracketed ?? (plain || "127.0.0.1"), port: Number(port) };
}

function names(text: string): string[] {
  return text.split(",").map((name) => name.trim());
}

function format(...choices: string[]): OptionEntry {
  return { flags: "--format <format>", description: "how to print", choices, byDefault: choices[0] };
}

export const COMMON_OPTIONS: readonly OptionEntry[] = [
  { flags: "--brokers <list>", description: "Kafka brokers as host:port, with commas; empty for the local log" },
  { flags: "--data-dir <folder>", description: "where state and the local log are kept", byDefault: ".cupel" },
  { flags: "--name <name>", description: "replaces the topology's name" },
  { flags: "--env <name>", description: "applies this environment's overrides" },
  { flags: "--group <name>", description: "only this group's flows" },
  { flags: "--catalog", description: "the catalog's active versions, not the file's flows and steps" },
  { flags: "--partitions <count>", description: "the number of tasks of each new flow", parse: countUpTo(1024) },
  { flags: "--log-format <format>", description: "of standard error", choices: ["text", "json"], byDefault: "text" },
  {
    flags: "--log-level <level>",
    description: "the least that is logged",
    choices: ["debug", "info", "warn", "error"],
    byDefault: "info",
  },
];

const COLUMN_SCOPE_OPTIONS: readonly OptionEntry[] = [
  { flags: "--flow <name>", description: "edit this flow's scope" },
  {
    flags: "--scope <scope>",
    description: "the scope to edit; by default the project's",
    choices: ["global", "platform", "organization", "project", "flow"],
  },
  { flags: "--layer <layer>", description: "only this list", choices: ["bronze", "silver", "shared"] },
];

const MEMORY_OPTION: OptionEntry = {
  flags: "--memory <MiB>",
  description: "what DuckDB may use before it turns to disk; by default 1024",
  parse: countUpTo(16_777_216),
};

const STEP_CHOICE_OPTIONS: readonly OptionEntry[] = [
  { flags: "--program <name>", description: "only this program's steps" },
  { flags: "--product <name>", description: "only this product's steps" },
];

const SIGNATURE_OPTIONS: readonly OptionEntry[] = [
  { flags: "--reason <text>", description: "why, for the log" },
  { flags: "--by <name>", description: "who you are; by default CUPEL_USER, or your login name" },
];

const CATALOG_COMMANDS: readonly CommandEntry[] = [
  {
    usage: "propose <topology> [names...]",
    description: "validate and test the file, and stage the flows and steps that changed",
    options: SIGNATURE_OPTIONS,
    load: () => import("./commands/catalog-propose.js"),
  },
  {
    usage: "diff <topology> [versions...]",
    description: "show what staged versions change: settings, the need for a replay, and rows",
    options: [
      {
        flags: "--records <count>",
        description: "how many recent records to try; by default 1000",
        parse: countUpTo(1_000_000),
      },
      { flags: "--no-rows", description: "compare no rows" },
      { flags: "--period <month>", description: "for steps that need one, such as 202412" },
      format("text", "jsonl"),
    ],
    load: () => import("./commands/catalog-diff.js"),
  },
  {
    usage: "approve <topology> [versions...]",
    description: "make staged versions active, all or none",
    options: SIGNATURE_OPTIONS,
    load: () => import("./commands/catalog-approve.js"),
  },
  {
    usage: "reject <topology> [versions...]",
    description: "turn staged versions down",
    options: SIGNATURE_OPTIONS,
    load: () => import("./commands/catalog-reject.js"),
  },
  {
    usage: "rollback <topology> <versions...>",
    description: "make an earlier version active again",
    options: SIGNATURE_OPTIONS,
    load: () => import("./commands/catalog-rollback.js"),
  },
  {
    usage: "promote <topology> [versions...]",
    description: "stage another environment's versions in that of --env",
    options: [{ flags: "--from <env>", description: "the environment that has them" }, ...SIGNATURE_OPTIONS],
    load: () => import("./commands/catalog-promote.js"),
  },
  {
    usage: "log <topology> [versions...]",
    description: "show who did what, when and why",
    options: [format("table", "jsonl", "csv")],
    load: () => import("./commands/catalog-log.js"),
  },
  {
    usage: "show <topology> [version]",
    description: "list the versions, or print NAME@VERSION with its bronze and silver specs",
    options: [format("table", "jsonl", "csv")],
    load: () => import("./commands/catalog-show.js"),
  },
];

export const COMMANDS: readonly CommandEntry[] = [
  {
    usage: "init [source]",
    description: "write a topology for a file, a glob, a topic or a pattern of topics; without one, an example",
    options: [
      { flags: "--output <file>", description: "the topology file to write", byDefault: "topology.yaml" },
      { flags: "--tls", description: "connect with TLS, trusting the public authorities" },
      { flags: "--tls-ca <file>", description: "connect with TLS, trusting these authorities" },
      { flags: "--tls-cert <file>", description: "the client's certificate, for mutual TLS" },
      { flags: "--tls-key <file>", description: "its key; the password of an encrypted one is in KAFKA_KEY_PASSWORD" },
      {
        flags: "--sasl <mechanism>",
        description: "log in, with the secret in KAFKA_PASSWORD or KAFKA_TOKEN",
        choices: ["plain", "scram-sha-256", "scram-sha-512", "oauthbearer", "aws-msk-iam"],
      },
      { flags: "--sasl-user <name>", description: "the user, or the OAuth client" },
      { flags: "--oauth-url <url>", description: "fetch tokens here, with the client's secret in OAUTH_SECRET" },
      { flags: "--oauth-scope <scope>", description: "the scope to ask for" },
      { flags: "--schema-registry <url>", description: "the registry of a topic in Avro, Protobuf or JSON Schema" },
      { flags: "--registry-user <name>", description: "log in to it, with the password in REGISTRY_PASSWORD" },
      { flags: "--registry-token", description: "log in to it with the token in REGISTRY_TOKEN" },
      {
        flags: "--registry-oauth-url <url>",
        description: "get its tokens here, as --registry-user with REGISTRY_SECRET",
      },
      { flags: "--registry-oauth-scope <scope>", description: "the scope to ask for" },
      { flags: "--registry-ca <file>", description: "the authorities to trust for it" },
    ],
    load: () => import("./commands/init.js"),
  },
  {
    usage: "import <onboarding-file>",
    description: "write the topology that an SDP-META onboarding file stands for, and print a report",
    options: [
      { flags: "--output <file>", description: "the topology file to write, by default topology.yaml beside it" },
      { flags: "--force", description: "replace that file" },
    ],
    load: () => import("./commands/import.js"),
  },
  {
    usage: "run <topology>",
    description: "process the input until stopped",
    options: [
      { flags: "--once", description: "stop when all present input is done" },
      { flags: "--workers <count>", description: "run this many instances, to use more cores", parse: countUpTo(256) },
      {
        flags: "--metrics <[host:]port>",
        description: "serve metrics and health, by default on loopback",
        parse: address,
      },
    ],
    hearsInterrupts: true,
    load: () => import("./commands/run.js"),
  },
  {
    usage: "table <topology> <flow.layer>",
    description: "print a table",
    options: [
      { flags: "--current", description: "only rows that are latest and not deleted" },
      { flags: "--as-of <time>", description: "only the versions valid at this time or sequence value" },
      { flags: "--changed <from..to>", description: "what was inserted, updated or deleted between two times" },
      { flags: "--key <key>", description: "only this key: 42, or id=42,region=NO, or a JSON object" },
      { flags: "--columns <list>", description: "only these columns, with commas", parse: names },
      format("table", "jsonl", "csv", "csv-safe"),
    ],
    load: () => import("./commands/table.js"),
  },
  {
    usage: "tail <topology> <flow.layer>",
    description: "print a table's events from the start, and follow them",
    options: [{ flags: "--once", description: "stop at the present end" }, format("table", "jsonl")],
    load: () => import("./commands/tail.js"),
  },
  {
    usage: "status <topology>",
    description: "show the health of flows and sinks, and each task's owner, lag and size",
    options: [format("table", "jsonl", "csv"), { flags: "--check", description: "exit with 1 if anything is unwell" }],
    load: () => import("./commands/status.js"),
  },
  {
    usage: "verify <topology> [flow]",
    description: "compare the current rows with their source; without one, check history and sinks",
    options: [
      { flags: "--against <source>", description: "a postgres:// or mysql:// URL, or an extract's file" },
      format("text", "jsonl"),
      { flags: "--report <file>", description: "also write an HTML page for an auditor" },
      { flags: "--ignore <columns>", description: "leave these columns out, with commas", parse: names },
      {
        flags: "--throttle <rows>",
        description: "read at most this many rows a second",
        parse: countUpTo(100_000_000),
      },
      { flags: "--wait <duration>", description: "how long a quiet feed gets to deliver a change; by default 5s" },
      { flags: "--repair", description: "feed the differences in as records that are marked as repairs" },
      { flags: "--yes", description: "confirm the repair" },
    ],
    load: () => import("./commands/verify.js"),
  },
  {
    usage: "replay <topology> <flow>",
    description: "rebuild a flow under today's settings, beside its topics or in place",
    options: [
      {
        flags: "--from <where>",
        description: "start, bronze, a time, or [TOPIC:]PARTITION=OFFSET,...",
        byDefault: "start",
      },
      { flags: "--as <name>", description: "the name to build under, by default NAME-replay" },
      {
        flags: "--spec-version <number>",
        description: "under this version from the catalog",
        parse: countUpTo(999_999_999),
      },
      { flags: "--in-place", description: "rewrite the live topics" },
      { flags: "--skip-lost", description: "from bronze: go on past input that the source has lost" },
      { flags: "--yes", description: "confirm a replay in place, or one that replaces an earlier replay" },
    ],
    load: () => import("./commands/replay.js"),
  },
  {
    usage: "pause <topology> <flow>",
    description: "stop one flow on all instances",
    load: () => import("./commands/pause.js"),
  },
  {
    usage: "resume <topology> [flow]",
    description: "let a flow, or all, go on after a pause or a failure",
    options: [{ flags: "--revert", description: "go back to this topology's settings, though newer ones have run" }],
    load: () => import("./commands/resume.js"),
  },
  {
    usage: "drop <topology> <flow>",
    description: "list a flow's topics, and remove them with its state",
    options: [{ flags: "--yes", description: "confirm the removal" }],
    load: () => import("./commands/drop.js"),
  },
  {
    usage: "requeue <topology> <flow>",
    description: "feed quarantined records back after a fix",
    options: [{ flags: "--code <error_code>", description: "only the rows that failed this rule" }],
    load: () => import("./commands/requeue.js"),
  },
  {
    usage: "forget <topology> <flow> <key>",
    description: "erase one key from a flow's state and tables, for good",
    options: [
      { flags: "--follow", description: "also erase the rows that refer to it or come from it, in flows and steps" },
      { flags: "--yes", description: "confirm the erasure" },
    ],
    load: () => import("./commands/forget.js"),
  },
  {
    usage: "query <topology> [sql]",
    description: "run a SQL query over the tables; without one, list them",
    options: [
      { ...format("table", "jsonl", "csv", "csv-safe", "parquet"), byDefault: undefined },
      { flags: "--output <file>", description: "write to this file or URL, by default in its extension's format" },
      MEMORY_OPTION,
      { flags: "--no-copy", description: "read the topics from the start, and keep no copy in the data directory" },
    ],
    load: () => import("./commands/query.js"),
  },
  {
    usage: "steps",
    description: "build further tables in batch",
    subcommands: [
      {
        usage: "run <topology>",
        description: "run a program's steps in order",
        options: [
          ...STEP_CHOICE_OPTIONS,
          { flags: "--period <month_year>", description: "the month to run for, such as 202412" },
          MEMORY_OPTION,
        ],
        load: () => import("./commands/steps-run.js"),
      },
      {
        usage: "list <topology>",
        description: "show the steps in running order, and their tables",
        options: [...STEP_CHOICE_OPTIONS, format("table", "jsonl", "csv")],
        load: () => import("./commands/steps-list.js"),
      },
    ],
  },
  { usage: "catalog", description: "keep versions of flows and steps under review", subcommands: CATALOG_COMMANDS },
  {
    usage: "check <topology>",
    description: "validate a topology without running it",
    load: () => import("./commands/check.js"),
  },
  {
    usage: "test <topology> [test-files...]",
    description: "run a topology's tests, with no broker",
    load: () => import("./commands/test.js"),
  },
  {
    usage: "columns <topology> [flow]",
    description: "show the system columns, and where each came from",
    options: [format("table", "jsonl", "csv")],
    load: () => import("./commands/columns.js"),
    subcommands: [
      {
        usage: "add <topology> <column-or-role>",
        description: "copy a column from the scope above or the shared list",
        options: COLUMN_SCOPE_OPTIONS,
        load: () => import("./commands/columns-add.js"),
      },
      {
        usage: "reset <topology>",
        description: "drop a scope's list for one layer, or all its column settings",
        options: COLUMN_SCOPE_OPTIONS,
        load: () => import("./commands/columns-reset.js"),
      },
      {
        usage: "reconcile <topology> [flow]",
        description: "show how the deployed columns differ from the topology's",
        options: [{ flags: "--yes", description: "apply the difference, and publish the rows again" }],
        load: () => import("./commands/columns-reconcile.js"),
      },
    ],
  },
  {
    usage: "console <topology>",
    description: "serve a read-only web page of flows, history, quarantine and lineage",
    options: [
      { flags: "--listen <address>", description: "a port, or host:port; by default 127.0.0.1:4780", parse: address },
      {
        flags: "--try-proposals",
        description: "let viewers run a proposed version's unapproved code, to compare rows",
      },
      { flags: "--allow-host <names>", description: "further host names to answer to, with commas", parse: names },
    ],
    load: () => import("./commands/console.js"),
  },
  {
    usage: "lineage <topology> [table-or-column]",
    description: "show where each column comes from",
    options: [
      { flags: "--sample", description: "also the columns in the first messages of bronze" },
      format("text", "json", "mermaid"),
    ],
    load: () => import("./commands/lineage.js"),
  },
];
