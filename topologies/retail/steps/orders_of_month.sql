-- Each order meets the version of its customer that was valid when it was placed.
SELECT o.region, o.order_id, o.product_id, o.amount, coalesce(c.tier, 'unknown') AS tier
FROM orders.silver AS o
LEFT JOIN customers.silver AS c
  ON c.customer_id = o.customer_id
  AND o.ordered_at >= c.__START_AT
  AND (c.__END_AT IS NULL OR o.ordered_at < c.__END_AT)
WHERE o.ordered_at >= $period_start AND o.ordered_at < $period_end
