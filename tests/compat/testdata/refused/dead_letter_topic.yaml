# With no subscription to the topic, the broker confirmed each dead letter and dropped it.
# error: is no lasting queue
# error: name a queue
input:
  jms_input:
    urls: [ amqp://127.0.0.1:1 ]
    destination: orders
    redelivery: { dead_letter: topic://orders.dead }
