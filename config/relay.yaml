# Turns orders into invoices, queue to queue. Each batch of orders commits only after the broker
# has confirmed its invoices. An order that keeps failing moves to the dead-letter queue.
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
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${INVOICES:invoices}
