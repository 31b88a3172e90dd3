# The default columns. Versions begin at the source's time.
name: prices-sys
columns: { preset: sys }
flows:
  prices:
    source:
      files: landing/prices_*.csv
      dated_names: true
      schema: sku STRING, price DECIMAL(8,2), changed_at TIMESTAMP
    key: [sku]
    sequence_by: [changed_at]
