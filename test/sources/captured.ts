import { readFileSync } from "node:fs";

export function fixture(name: string) {
  return readFileSync(new URL(`fixtures/debezium/${name}`, import.meta.url));
}

/** What the real connector sent for a table. See fixtures/debezium/postgres.sql. */
export function captured(name: string, { withSchema = true } = {}) {
  const [schema, ...payloads] = String(fixture(`${name}.jsonl`))
    .trim()
    .split("\n");
  return withSchema ? payloads.map((payload) => `{"schema":${schema},"payload":${payload}}`) : payloads;
}
