# Each day's file has every subscription, so one that a file lacks was cancelled.
name: billing
flows:
  subscriptions:
    source:
      files: landing/subscriptions_*.csv
      dated_names: true
      schema: id INT, plan STRING, seats INT
      extract: full
      min_extract_ratio: 0.5
    key: [id]
