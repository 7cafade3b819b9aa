# Moves a Kafka topic into a queue on Artemis with no repeats. After a crash some records are read
# again, and Artemis drops those whose duplicate_id it remembers. For another broker, remove that field.
input:
  kafka_input:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topics: [ "${TOPIC:orders}" ]
    consumer_group: ${GROUP:orders-to-jms}

pipeline:
  threads: 1 # keeps each partition's order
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
    duplicate_id: ${! @jms_message_id }
