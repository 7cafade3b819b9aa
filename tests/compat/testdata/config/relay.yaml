# Turns orders into invoices, queue to queue. Each batch of orders commits only after the broker
# has confirmed its invoices. An order that keeps failing moves to the dead-letter queue.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      max_attempts: 3
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  processors:
    - mapping: |
        root.order = this.id
        root.total = this.quantity * this.price

output:
  # Without reject_errored, Benthos would send and acknowledge an order whose mapping failed.
  reject_errored:
    jms_output:
      urls: [ "${JMS_URL:amqp://localhost:5672}" ]
      destination: ${INVOICES:invoices}
