# Sends made-up orders to a queue, a hundred to a transaction, and exits.
http:
  enabled: false

input:
  generate:
    count: ${COUNT:1000}
    batch_size: 100
    interval: ""
    mapping: root.id = counter()

pipeline:
  threads: 1
  processors:
    - mutation: |
        root.quantity = this.id % 5 + 1
        root.price = 20
        meta jms_type = "order"

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
