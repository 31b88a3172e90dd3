"""An Avro client that shares no code with Cupel. Values go in and out as Python's own spelling of them."""

import json
import sys
from datetime import datetime
from decimal import Decimal

import fastavro
from confluent_kafka import Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

TIMEOUT_SECONDS = 120


def typed(row):
    readers = {"id": int, "amount": Decimal, "at": datetime.fromisoformat}
    return {name: readers.get(name, str)(text) for name, text in row.items()}


def spelt(row):
    return row and {name: None if value is None else str(value) for name, value in row.items()}


def write(request):
    registry = SchemaRegistryClient({"url": request["registry"]})
    producer = Producer({"bootstrap.servers": request["brokers"]})
    topic = request["topic"]
    admin = AdminClient({"bootstrap.servers": request["brokers"]})
    if topic not in admin.list_topics(timeout=TIMEOUT_SECONDS).topics:
        admin.create_topics([NewTopic(topic, 1)])[topic].result()
    write_key = AvroSerializer(registry, json.dumps(request["keySchema"]))
    write_value = AvroSerializer(registry, json.dumps(request["schema"]))
    for row in map(typed, request["rows"]):
        key = write_key({"id": row["id"]}, SerializationContext(topic, MessageField.KEY))
        producer.produce(topic, key=key, value=write_value(row, SerializationContext(topic, MessageField.VALUE)))
    assert producer.flush(TIMEOUT_SECONDS) == 0


def read(request):
    topic = request["topic"]
    decode = AvroDeserializer(SchemaRegistryClient({"url": request["registry"]}))
    settings = {"group.id": topic, "enable.partition.eof": True, "enable.auto.commit": False}
    consumer = Consumer({"bootstrap.servers": request["brokers"], "isolation.level": "read_committed", **settings})
    consumer.assign([TopicPartition(topic, 0, 0)])
    messages = []
    while not (message := consumer.poll(TIMEOUT_SECONDS)).error():
        key = decode(message.key(), SerializationContext(topic, MessageField.KEY))
        value = decode(message.value(), SerializationContext(topic, MessageField.VALUE))
        messages.append({"key": spelt(key), "value": spelt(value)})
    assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
    consumer.close()
    return messages


def write_files(request):
    for codec in request["codecs"]:
        with open(f"{request['folder']}/{codec}.avro", "wb") as file:
            fastavro.writer(file, request["schema"], map(typed, request["rows"]), codec=codec, sync_interval=1)


json.dump({"write": write, "read": read, "write-files": write_files}[sys.argv[1]](json.load(sys.stdin)), sys.stdout)
