ticket BIGINT, shopper INT, item BIGINT, cents INT, state STRING, till STRING, rung_at TIMESTAMP, updated_at TIMESTAMP
