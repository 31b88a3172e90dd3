# DeltaVault's dv_row columns. Versions begin at the time of their load, and an open one has no end.
name: prices-deltavault
columns: { preset: deltavault }
flows:
  prices:
    source:
      files: landing/prices_*.csv
      dated_names: true
      schema: sku STRING, price DECIMAL(8,2), changed_at TIMESTAMP
    key: [sku]
    sequence_by: [changed_at]
