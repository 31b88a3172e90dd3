tests:
  - name: customers keep their history, less dropped and filtered records
    steps:
      - { send: customers, file: landing/customers/customers_1.csv }
      - expect: customers.silver
        rows:
          - { customer_id: 1, email: one@shop.invalid, tier: basic, __END_AT: "2024-12-10T12:00:00.000000Z" }
          - { customer_id: 1, email: one@shop.invalid, tier: gold, __END_AT: null }
          - { customer_id: 2, email: two@shop.invalid, tier: basic, __END_AT: "2024-12-20T08:00:00.000000Z" }
          - { customer_id: 3, email: three.shop.invalid, tier: gold, __END_AT: null }
      - expect: customers_quarantine.quarantine
        rows:
          - { customer_id: 3, op: I, __dq_status: 1, input_file: customers_1.csv }
          - { customer_id: 3, op: X, __dq_status: 2, input_file: customers_1.csv }

  - name: a product shows its highest revision, in whatever order they come
    steps:
      - { send: products, file: landing/products/products_1.csv }
      - expect: products.silver
        rows:
          - { product_id: 10, category: kitchen, price: 22.5 }
          - { product_id: 11, category: living, price: 40 }

  - name: a store that a snapshot lacks has closed
    steps:
      - { send: stores, file: landing/stores/stores_2024-11-01.csv }
      - { send: stores, file: landing/stores/stores_2024-12-01.csv }
      - expect: stores.silver
        rows:
          - { store_id: S1, city: Northtown, __END_AT: "2024-12-01T00:00:00.000000Z" }
          - { store_id: S1, city: Newtown, __END_AT: null }
          - { store_id: S2, city: Southtown, __END_AT: "2024-12-01T00:00:00.000000Z" }

  - name: both regions meet in one table, and a month's sales go by the tier at the time of each order
    steps:
      - { send: customers, file: landing/customers/customers_1.csv }
      - { send: products, file: landing/products/products_1.csv }
      - { send: orders_eu, file: landing/orders_eu/messages.jsonl }
      - { send: orders_us, file: landing/orders_us/orders_1.csv }
      - expect: orders.silver
        rows:
          - { region: EU, order_id: 1, amount: 25.5 }
          - { region: EU, order_id: 2, amount: 40 }
          - { region: EU, order_id: 4, amount: 22.5 }
          - { region: US, order_id: 1, amount: 40 }
          - { region: US, order_id: 2, amount: 22.5 }
      - expect: orders.quarantine
        rows: [{ region: US, order_id: 4 }]
      - run_steps: { period: 202412 }
      - expect: monthly_sales
        rows:
          - { month_year: 202412, tier: basic, category: kitchen, orders: 2, revenue: 48 }
          - { month_year: 202412, tier: gold, category: living, orders: 2, revenue: 80 }
