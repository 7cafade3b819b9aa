# Moves a Kafka topic of Avro or Protobuf into a queue as JSON, exactly once. Set the state queue up once, before the
# first run:
#   benthos-jms jms init config/avro_to_queue.yaml
input:
  kafka_input:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topics: [ "${TOPIC:orders}" ]
    consumer_group: ${GROUP:orders-to-json}

pipeline:
  processors:
    - label: from_avro
      schema_registry_decode:
        url: ${REGISTRY_URL:http://localhost:8081}
    - mapping: |
        # A record with no value only deletes its key.
        root = if @kafka_tombstone_message == true { deleted() }
        meta jms_body_type = "text"
        meta jms_content_type = "application/json"

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    transactions: join
    state_queue: ${ORDERS:orders}.state
