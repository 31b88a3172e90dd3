tests:
  - name: a warning passes and a fatal record is quarantined
    steps:
      - { send: payments, file: landing/payments.jsonl }
      - expect: payments.silver
        rows:
          - { id: 1, sys_dq_status: 0, sys_dq_messages: [] }
          - { id: 2, sys_dq_status: 1, sys_dq_messages: [{ error_code: has_reference }] }
      - expect: payments.quarantine
        rows:
          - { id: 3, amount: -8.00, sys_dq_messages: [{ error_code: positive_amount }] }

  - name: a fatal update leaves the last good version open
    steps:
      - { send: payments, rows: [{ id: 1, amount: 120.00, currency: EUR, reference: INV-1 }] }
      - { send: payments, rows: [{ id: 1, amount: 0, currency: EUR, reference: INV-1 }] }
      - { expect: payments.silver, rows: [{ amount: 120.00, sys_is_latest_version: true }] }

  - name: another currency stops the flow before it is committed
    steps:
      - send: payments
        rows: [{ id: 4, amount: 10.00, currency: USD, reference: INV-4 }]
        stops_with: in_euros
      - { expect: payments.bronze, rows: [] }
