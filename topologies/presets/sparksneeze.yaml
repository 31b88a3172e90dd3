# SparkSneeze's _META columns. Versions begin at the time of their load.
name: prices-sparksneeze
columns: { preset: sparksneeze }
flows:
  prices:
    source:
      files: landing/prices_*.csv
      dated_names: true
      schema: sku STRING, price DECIMAL(8,2), changed_at TIMESTAMP
    key: [sku]
    sequence_by: [changed_at]
