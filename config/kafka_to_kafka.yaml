# Copies a topic exactly once, and keeps each record's partition and time.
input:
  kafka_input:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topics: [ "${TOPIC:orders}" ]
    consumer_group: ${GROUP:orders-copier}
    mode: ${MODE:stream}

pipeline:
  processors:
    # A record that has no time gives -1, which timestamp_ms would refuse.
    - mapping: meta kafka_timestamp_ms = if @kafka_timestamp_ms < 0 { timestamp_unix_milli() }

output:
  kafka_output:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topic: ${COPY:orders.copy} # Create it with as many partitions, and with a retention that is no shorter.
    partition: ${! @kafka_partition }
    timestamp_ms: ${! @kafka_timestamp_ms }
    transactions: join
