# What an onboarding file cannot say. Any topology setting may stand here.
name: retail-dev

flows:
  stores:
    source: { dated_names: true }

steps:
  orders_of_month:
    step_priority: 1
    query_file: steps/orders_of_month.sql
    temp_view: orders_of_month
  monthly_sales:
    step_priority: 2
    query_file: steps/monthly_sales.sql
    table: monthly_sales
    write_mode: snapshot

environments:
  prod:
    name: retail
