# Moves a Kafka topic into a queue exactly once, through crashes and rebalances. Set the state queue up
# once, before the first run:
#   benthos-jms jms init config/kafka_to_queue.yaml
input:
  kafka_input:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topics: [ "${TOPIC:orders}" ]
    consumer_group: ${GROUP:orders-to-jms}

pipeline:
  processors:
    - mapping: |
        # A record with no value only deletes its key.
        root = if @kafka_tombstone_message == true { deleted() }
        # The records of one key then go to one JMS consumer. A binary key gives an id in hex.
        meta jms_group_id = if @kafka_key.or("") != "" { @kafka_key } else { @jms_group_id | deleted() }

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    transactions: join
    state_queue: ${ORDERS:orders}.state
