# One bronze table feeds two silver tables, and a second flow reads one of them.
name: sales
flows:
  orders:
    source:
      files: landing/*.jsonl
      schema: id BIGINT, status STRING, lines ARRAY<STRUCT<sku STRING, quantity INT>>, at TIMESTAMP, op STRING
    key: [id]
    sequence_by: [at]
    change_type: { field: op, delete: [D] }
    silver:
      - { name: history, select: [id, status] }
      - { name: latest, strategy: upsert, deletes: remove, transform: count-items.ts }
  large_orders:
    source: { flow: orders.latest }
    key: [id]
    silver: { strategy: upsert, deletes: remove, select: [id, items], where: "items >= 10" }
