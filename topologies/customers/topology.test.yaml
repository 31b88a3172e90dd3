tests:
  - name: history has each change once, though the connector sent four of them twice
    steps:
      - { send: customers, file: changes/customers.jsonl }
      - expect: customers.silver
        key: 1
        rows:
          - { city: Oslo, plan: free, logins: 3, sys_valid_from: 2024-01-05 08:00, sys_is_deleted: false }
          - { city: Oslo, plan: pro, logins: 4, sys_valid_from: 2024-02-11 09:30, sys_is_deleted: false }
          - { city: Bergen, plan: pro, logins: 4, sys_valid_from: 2024-04-17 11:15, sys_is_deleted: false }
          - { city: Bergen, plan: pro, logins: 4, sys_valid_from: 2024-06-30 16:20, sys_is_deleted: true }
      - expect: customers.silver
        current: true
        rows:
          - { id: 2, plan: team }
          - { id: 3, plan: free }
      - expect: customers.silver
        as_of: 2024-02-15
        rows:
          - { id: 1, plan: pro }
          - { id: 2, plan: pro }

  - name: a message that is not JSON is quarantined, and the next one is processed
    steps:
      - send: customers
        messages:
          - { key: { id: 7 }, value: "{ cut off" }
          - key: { id: 7 }
            value:
              { op: c, after: { id: 7, plan: free }, source: { connector: postgresql, lsn: 1, ts_ms: 1704067200000 } }
      - { expect: customers.quarantine, rows: [{ sys_dq_status: 2 }] }
      - { expect: customers.silver, rows: [{ id: 7, plan: free }] }
