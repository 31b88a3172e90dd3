tests:
  - name: a new price ends the old version and opens another
    steps:
      - { send: prices, file: landing/prices_2024-01-02.csv }
      - { send: prices, file: landing/prices_2024-02-01.csv }
      - expect: prices.silver
        key: A-1
        rows:
          - { price: 9.90, dbt_valid_from: 2024-01-01 06:00, dbt_valid_to: 2024-01-31 12:00 }
          - { price: 11.50, dbt_valid_from: 2024-01-31 12:00, dbt_valid_to: null }
      - expect: prices.silver
        as_of: 2024-01-31 12:00
        rows:
          - { sku: A-1, price: 11.50 }
          - { sku: B-2, price: 24.00 }
