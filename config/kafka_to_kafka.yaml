# Copies a topic exactly once, and keeps each record's partition and time.
input:
  kafka_input:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topics: [ "${TOPIC:orders}" ]
    consumer_group: ${GROUP:orders-copier}
    mode: ${MODE:stream}

output:
  kafka_output:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topic: ${COPY:orders.copy} # Create it with as many partitions, and with a retention that is no shorter.
    partition: ${! @kafka_partition }
    timestamp_ms: ${! @kafka_timestamp_ms }
    transactions: join
