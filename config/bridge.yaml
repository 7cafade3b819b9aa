# Moves a queue from one broker to another, here from AMQP to STOMP, with its headers and properties.
# STOMP cannot keep a token, so a crash can repeat a message; origin_id tells the copies.
# STOMP carries only text and bytes: any other body goes to the dead-letter queue.
# docs/bridge.md has the config that repeats nothing, for a target that speaks AMQP.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  threads: 1 # keeps the queue's order
  processors:
    # Not mutation, which would reformat a payload that is JSON.
    - mapping: meta origin_id = @origin_id | @jms_message_id | deleted()

output:
  jms_output:
    urls: [ "${TARGET_URL:stomp://localhost:61613}" ]
    destination: ${TARGET_QUEUE:orders.bridged}
