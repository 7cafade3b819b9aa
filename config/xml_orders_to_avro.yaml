# Moves orders in XML from a queue into a Kafka topic as Avro, exactly once. Register order.avsc under the subject
# orders-value first. The topic's readers must set isolation.level=read_committed.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${XML_ORDERS:orders.xml}
    mode: ${MODE:stream}
    redelivery:
      max_attempts: 3
      dead_letter: ${DEAD_ORDERS:orders.dead} # takes an order that does not fit the schema

pipeline:
  processors:
    # Numbers and times stay text, which the encoder reads exactly.
    - mapping: |
        let order = content().parse_xml().order
        root.id = $order.get("-id")
        root.customer = $order.customer
        root.placed = $order.placed
        # An element is an array only where it repeats.
        root.items = [ $order.item | [] ].flatten()
        meta order_id = $order.get("-id")
    - label: to_avro
      schema_registry_encode:
        url: ${REGISTRY_URL:http://localhost:8081}
        subject: ${TOPIC:orders}-value

output:
  kafka_output:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ]
    topic: ${TOPIC:orders}
    key: ${! @order_id }
    transactions: join
