tests:
  - name: a key that an extract lacks is deleted on that day, and may return
    steps:
      - { send: subscriptions, file: landing/subscriptions_2024-03-01.csv }
      - { send: subscriptions, file: landing/subscriptions_2024-03-02.csv }
      - { expect: subscriptions.silver, current: true, rows: [{ id: 1 }, { id: 3 }] }
      - { send: subscriptions, file: landing/subscriptions_2024-03-03.csv }
      - expect: subscriptions.silver
        key: 2
        rows:
          - { seats: 8, sys_valid_from: 2024-03-01, sys_is_deleted: false }
          - { seats: 8, sys_valid_from: 2024-03-02, sys_is_deleted: true }
          - { seats: 5, sys_valid_from: 2024-03-03, sys_is_deleted: false }

  - name: an extract that turns up late slots into history
    steps:
      - { send: subscriptions, at: 2024-03-01, rows: [{ id: 1, plan: free, seats: 1 }] }
      - { send: subscriptions, at: 2024-03-03, rows: [{ id: 1, plan: team, seats: 5 }] }
      - { send: subscriptions, at: 2024-03-02, rows: [{ id: 1, plan: pro, seats: 1 }] }
      - expect: subscriptions.silver
        rows:
          - { plan: free, sys_valid_from: 2024-03-01, sys_is_latest_version: false }
          - { plan: pro, sys_valid_from: 2024-03-02, sys_is_latest_version: false }
          - { plan: team, sys_valid_from: 2024-03-03, sys_is_latest_version: true }

  - name: an extract that is empty, or far too short, deletes nothing
    steps:
      - { send: subscriptions, file: landing/subscriptions_2024-03-01.csv }
      - { send: subscriptions, at: 2024-03-02, rows: [{ id: 1, plan: free, seats: 1 }] }
      - { send: subscriptions, text: "id,plan,seats\n" }
      - { expect: subscriptions.silver, current: true, rows: [{ id: 1 }, { id: 2 }, { id: 3 }] }
