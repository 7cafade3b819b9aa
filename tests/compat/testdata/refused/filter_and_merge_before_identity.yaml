# A draft that was filtered out used up its order's key, so the final order was never written.
# error: Put into the identity whatever the filter or the route looks at
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders, identity: '${! this.id }' }
pipeline:
  processors:
    - mapping: root = if this.draft { deleted() }
    - archive: { format: lines }
output:
  kafka_output: { seed_brokers: [ 127.0.0.1:1 ], topic: orders, transactions: join }
