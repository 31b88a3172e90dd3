# A warning passes with a note, a fatal record stays out of silver, and `stop` halts the flow.
name: ledger
flows:
  payments:
    source:
      files: landing/*.jsonl
      schema: id BIGINT, amount DECIMAL(12,2), currency STRING, reference STRING
    key: [id]
    quality:
      - { name: has_reference, check: "reference IS NOT NULL", severity: warning }
      - { name: positive_amount, check: "amount > 0", severity: fatal }
      - { name: in_euros, check: "currency = 'EUR'", severity: stop }
