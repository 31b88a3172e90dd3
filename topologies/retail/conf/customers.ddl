customer_id INT, name STRING, email STRING, tier STRING, op STRING, changed_at TIMESTAMP
