# The columns of Databricks' AUTO CDC. Versions begin and end at sequence values.
name: prices-databricks
columns: { preset: databricks }
flows:
  prices:
    source:
      files: landing/prices_*.csv
      dated_names: true
      schema: sku STRING, price DECIMAL(8,2), changed_at TIMESTAMP
    key: [sku]
    sequence_by: [changed_at]
