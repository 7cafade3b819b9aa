# Moves each dead letter back to where it came from, exactly once, and exits. Mend the cause first,
# or they return. One from a topic is published again, to every subscriber.
# Run it from the directory that holds resources/.
http:
  enabled: false

input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${DEAD_ORDERS:orders.dead}
    mode: drain

pipeline:
  threads: 1
  processors:
    - mapping: from "resources/revive_dead_letter.blobl"

output:
  jms_output:
    # ORDERS takes a message that does not say where it came from.
    destination: ${! @jms_destination | "${ORDERS:orders}" }
    transactions: join
