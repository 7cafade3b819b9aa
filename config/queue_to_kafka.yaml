# Moves a queue into a Kafka topic exactly once, with any number of replicas.
# The topic's readers must set isolation.level=read_committed.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead} # takes any message that Kafka refuses

pipeline:
  processors:
    # The messages of one group share a key, and so a partition. One that came from Kafka keeps its key.
    - mapping: meta partition_key = @partition_key | if @kafka_key.or("") == "" { @jms_group_id } | deleted()

output:
  kafka_output:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topic: ${TOPIC:orders}
    key: ${! @partition_key | @kafka_key }
    transactions: join
