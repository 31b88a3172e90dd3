import type { Postgres } from "../services/postgres.js";

export type Row = Record<string, string>;
export type Table = keyof typeof COLUMNS;

const instant = (expression: string) => `to_char(${expression}, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"')`;

/** Each column as Cupel prints it in CSV, less a decimal's trailing zeros. */
export const COLUMNS = {
  customers: {
    id: "id",
    name: "name",
    email: "email",
    credit_limit: "trim_scale(credit_limit)",
    notes: "notes",
    updated_at: instant("updated_at"),
  },
  orders: {
    id: "id",
    customer_id: "customer_id",
    status: "status",
    total: "trim_scale(total)",
    placed_at: instant("placed_at"),
  },
};

export const TABLES: Table[] = ["customers", "orders"];

const asText = (table: Table) =>
  Object.entries(COLUMNS[table])
    .map(([name, expression]) => `coalesce((${expression})::text, '') AS ${name}`)
    .join(", ");

export function rowsOf(postgres: Postgres, table: Table) {
  return postgres.query<Row>(`SELECT ${asText(table)} FROM ${table}`);
}

/** Has the database itself note every state of every row, as the measure of Cupel's history. */
export async function startAudit(postgres: Postgres, table: Table) {
  await postgres.query(`
    CREATE TABLE ${table}_audit AS SELECT *, false AS deleted, 0::bigint AS turn FROM ${table};
    CREATE SEQUENCE ${table}_turn;
    CREATE FUNCTION audit_${table}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
      IF TG_OP = 'TRUNCATE' THEN
        INSERT INTO ${table}_audit SELECT *, true, nextval('${table}_turn') FROM ${table};
        RETURN NULL;
      END IF;
      IF TG_OP = 'DELETE' OR OLD.id <> NEW.id THEN
        INSERT INTO ${table}_audit SELECT OLD.*, true, nextval('${table}_turn');
      END IF;
      IF TG_OP <> 'DELETE' THEN
        INSERT INTO ${table}_audit SELECT NEW.*, false, nextval('${table}_turn');
      END IF;
      RETURN NULL;
    END $$;
    CREATE TRIGGER each_row AFTER INSERT OR UPDATE OR DELETE ON ${table} FOR EACH ROW EXECUTE FUNCTION audit_${table}();
    CREATE TRIGGER all_rows BEFORE TRUNCATE ON ${table} EXECUTE FUNCTION audit_${table}()`);
}

/** In the order in which they happened. */
export function auditOf(postgres: Postgres, table: Table) {
  return postgres.query<Row>(`SELECT ${asText(table)}, deleted::text FROM ${table}_audit ORDER BY turn`);
}

/** Returns a maker of random statements, each a transaction of its own. */
export function randomStatements(seed: number) {
  let state = seed;
  let step = 0;
  const below = (limit: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
  const digits = (count: number) => Array.from({ length: count }, () => below(10)).join("");
  const id = () => (below(4) === 0 ? `900719925474099${below(10)}` : String(1 + below(25)));
  const decimal = (whole: number, scale: number) => `${below(3) === 0 ? "-" : ""}${digits(whole)}.${digits(scale)}`;
  // Never the same twice, so that every update is a change.
  const time = () => `timestamp '2031-05-06 07:08:09' + ${++step * 1_000_003} * interval '1 microsecond'`;
  // Large and irregular enough to be stored out of line, where an update that leaves it alone does not send it.
  const toasted = () => `(SELECT string_agg(md5(n || '${digits(6)}'), '') FROM generate_series(1, 200) AS n)`;
  const notes = () => [toasted(), toasted(), "NULL", `'å "short", 😀'`][below(4)];
  const updateCustomer = (change: string, key = id()) =>
    `UPDATE customers SET ${change}, updated_at = ${time()} WHERE id = ${key}`;

  const makers = [
    () =>
      `INSERT INTO customers VALUES (${id()}, 'Customer ${digits(4)}', 'c${digits(4)}@example.com', ` +
      `${decimal(20, 4)}, ${notes()}, ${time()}) ON CONFLICT DO NOTHING`,
    () => updateCustomer(`credit_limit = ${decimal(20, 4)}`),
    () => updateCustomer(`email = ${below(2) === 0 ? "NULL" : `'c${digits(4)}@example.com'`}`),
    () => updateCustomer(`notes = ${notes()}`),
    () => {
      const key = id();
      return `${updateCustomer("name = 'Draft'", key)}; ${updateCustomer(`name = 'Customer ${digits(4)}'`, key)}`;
    },
    () => {
      // The notes are set anew: Debezium does not send an untouched large value, and the new key has none to fill from.
      const key = id();
      const free = `NOT EXISTS (SELECT FROM customers WHERE id = ${key})`;
      return `${updateCustomer(`id = ${key}, notes = ${notes()}`)} AND ${free}`;
    },
    () => `DELETE FROM ${below(2) === 0 ? "customers" : "orders"} WHERE id = ${id()}`,
    () =>
      `INSERT INTO orders VALUES (${id()}, ${id()}, DEFAULT, ${decimal(10, 2)}, ${time()}) ON CONFLICT (id) ` +
      "DO UPDATE SET status = 'paid', total = excluded.total, placed_at = excluded.placed_at",
    () => `UPDATE orders SET status = 'sent', placed_at = ${time()} WHERE id % 10 = ${below(10)}`,
  ];
  const weighted = [...makers, ...makers.slice(0, 2)];
  return (count: number) =>
    Array.from({ length: count }, () => `BEGIN; ${weighted[below(weighted.length)]?.()}; COMMIT;`);
}
