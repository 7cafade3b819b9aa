# Consumes and prints a queue of ActiveMQ Classic. The broker needs an amqp:// or auto:// connector,
# with transport.transformer=jms if OpenWire or STOMP clients are to read what AMQP clients send.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    transactions: required
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
