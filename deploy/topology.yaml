name: shop
kafka:
  brokers: ["${BROKERS:-127.0.0.1:9092}"]
  schema_registry: { url: "${REGISTRY_URL:-http://127.0.0.1:8081/apis/ccompat/v6}" }
flows:
  customers:
    source: { topic: "${SOURCE_PREFIX:-shop}.public.customers", envelope: debezium }
    quality:
      - { name: has_email, check: "email LIKE '%@%'", severity: warning }
  orders:
    source: { topic: "${SOURCE_PREFIX:-shop}.public.orders", envelope: debezium }
    output: { format: avro }
