CREATE TABLE customers (
  id bigint PRIMARY KEY,
  name text NOT NULL,
  email text,
  credit_limit numeric(24, 4),
  notes text,
  updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE orders (
  id bigint PRIMARY KEY,
  customer_id bigint NOT NULL,
  status text NOT NULL DEFAULT 'placed',
  total numeric(12, 2) NOT NULL,
  placed_at timestamp NOT NULL DEFAULT now()
);

INSERT INTO customers (id, name, email, credit_limit)
SELECT n, 'Customer ' || n, 'customer-' || n || '@example.com', n * 250 FROM generate_series(1, 10) AS n;

INSERT INTO orders (id, customer_id, total)
SELECT n, 1 + n % 10, n * 9.95 FROM generate_series(1, 30) AS n;

-- All that Debezium needs: to read the tables once, and to follow their changes.
CREATE ROLE debezium LOGIN REPLICATION PASSWORD 'sample-password';
GRANT SELECT ON customers, orders TO debezium;
CREATE PUBLICATION shop FOR TABLE customers, orders;
