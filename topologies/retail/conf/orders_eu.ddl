order_id: bigint, customer_id: int, product_id: bigint, amount: decimal(10,2), status: string, ordered_at: timestamp, updated_at: timestamp
