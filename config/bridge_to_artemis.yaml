# Moves a queue from any broker to Artemis with no repeats. No transaction spans two brokers, so after
# a crash some messages are sent again, and Artemis drops those whose duplicate_id it remembers.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5673}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead} # takes any message that has no id

pipeline:
  threads: 1 # keeps the queue's order
  processors:
    # A message gets a new id at each bridge, so origin_id keeps its first.
    - mapping: meta origin_id = @origin_id | @jms_message_id | deleted()

output:
  jms_output:
    urls: [ "${TARGET_URL:amqp://localhost:5672}" ]
    destination: ${TARGET_QUEUE:orders.bridged}
    duplicate_id: ${! @jms_message_id }
