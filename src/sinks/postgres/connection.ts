import pg from "pg";
import { CupelError, messageOf } from "../../errors.js";
import type { PostgresSinkSettings } from "../../flow/topology/sink-settings.js";

const CONNECT_TIMEOUT_MS = 10_000;

/** The timeouts end a frozen instance's hold on the sink, and keep an ALTER TABLE from queueing readers for long. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED;
  SET LOCAL idle_in_transaction_session_timeout = '30s';
  SET LOCAL lock_timeout = '40s';
  SET LOCAL datestyle = 'ISO';
  SET LOCAL extra_float_digits = 3`;

export async function connect({ url, password }: PostgresSinkSettings): Promise<pg.Client> {
  const address = new URL(url);
  if (password !== undefined) {
    address.searchParams.set("password", password);
  }
  const client = new pg.Client({
    connectionString: address.href,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    keepAlive: true,
    keepAliveInitialDelayMillis: CONNECT_TIMEOUT_MS,
    fallback_application_name: "cupel",
  });
  // A connection that breaks while idle fails its next query.
  client.on("error", () => {});
  try {
    await client.connect();
  } catch (error) {
    await client.end();
    const reason = messageOf(error) || (error as { code?: string }).code;
    throw new CupelError(
      `Cannot connect to PostgreSQL at ${client.host}:${client.port} (${reason}). Check that it runs, and postgres.url.`,
    );
  }
  return client;
}

export async function inTransaction<Result>(client: pg.Client, work: () => Promise<Result>): Promise<Result> {
  await client.query(BEGIN);
  try {
    const result = await work();
    await client.query("COMMIT");
    return result;
  } catch (error) {
    await client.query("ROLLBACK").catch(() => {});
    throw error;
  }
}

/** True for errors that one row causes: a bad or oversized value, or one that fails a CHECK or NOT NULL. */
export function isRowFault(error: unknown): error is pg.DatabaseError {
  return error instanceof pg.DatabaseError && /^(22...|54000|23502|23514)$/.test(error.code ?? "");
}
