# The release forgot each key after ten minutes, which nobody had asked for, and then wrote a sender's repeat.
# error: Set its claims.retention
input:
  jms_input:
    urls: [ amqp://127.0.0.1:1 ]
    destination: orders
    identity: ${! this.order_id }
output:
  reject_errored:
    kafka_output:
      seed_brokers: [ 127.0.0.1:1 ]
      topic: orders
      transactions: join
