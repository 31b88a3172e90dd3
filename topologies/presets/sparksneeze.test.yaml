tests:
  - name: a new price ends the old version and opens another
    steps:
      - { send: prices, file: landing/prices_2024-01-02.csv }
      - { send: prices, file: landing/prices_2024-02-01.csv }
      - expect: prices.silver
        key: A-1
        rows:
          - { price: 9.90, _META_valid_from: 2024-01-02, _META_valid_to: 2024-02-01, _META_active: false }
          - { price: 11.50, _META_valid_from: 2024-02-01, _META_valid_to: 2999-12-31 23:59:59, _META_active: true }
      - expect: prices.silver
        as_of: 2024-02-01
        rows:
          - { sku: A-1, price: 11.50 }
          - { sku: B-2, price: 24.00 }
