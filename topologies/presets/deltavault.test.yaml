tests:
  - name: a new price ends the old version and opens another
    steps:
      - { send: prices, file: landing/prices_2024-01-02.csv }
      - { send: prices, file: landing/prices_2024-02-01.csv }
      - expect: prices.silver
        key: A-1
        rows:
          - { price: 9.90, dv_row_start_date: 2024-01-02, dv_row_end_date: 2024-02-01, dv_row_change_type: I }
          - { price: 11.50, dv_row_start_date: 2024-02-01, dv_row_end_date: null, dv_row_change_type: U }
      - expect: prices.silver
        as_of: 2024-02-01
        rows:
          - { sku: A-1, price: 11.50 }
          - { sku: B-2, price: 24.00 }
