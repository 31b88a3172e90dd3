tests:
  - name: both silver tables follow the orders
    steps:
      - { send: orders, file: landing/orders.jsonl }
      - expect: orders.history
        rows:
          - { id: 1, status: placed, sys_is_latest_version: false }
          - { id: 1, status: shipped, sys_is_latest_version: true }
          - { id: 2, status: placed, sys_is_latest_version: true }
      - expect: orders.latest
        rows:
          - { id: 1, status: shipped, items: 2 }
          - { id: 2, status: placed, items: 12 }

  - name: a deleted order leaves the chained flow's table too
    steps:
      - { send: orders, file: landing/orders.jsonl }
      - { expect: large_orders.silver, rows: [{ id: 2, items: 12 }] }
      - { send: orders, rows: [{ op: D, id: 2, at: 2024-05-03T08:00:00Z }] }
      - { expect: large_orders.silver, rows: [] }
