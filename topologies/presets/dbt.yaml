# The columns of a dbt snapshot. An open version has no end.
name: prices-dbt
columns: { preset: dbt }
flows:
  prices:
    source:
      files: landing/prices_*.csv
      dated_names: true
      schema: sku STRING, price DECIMAL(8,2), changed_at TIMESTAMP
    key: [sku]
    sequence_by: [changed_at]
