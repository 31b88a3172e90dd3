SELECT o.tier, p.category, count(*) AS orders, sum(o.amount) AS revenue
FROM orders_of_month AS o
LEFT JOIN products.silver AS p USING (product_id)
GROUP BY o.tier, p.category
