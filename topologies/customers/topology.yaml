# On Kafka the source is { topic: shop.public.customers, envelope: debezium }. Here it is a dump of that topic.
name: shop
flows:
  customers:
    source: { files: changes/*.jsonl, format: kcat, envelope: debezium }
    silver: { track_except: [logins] }
