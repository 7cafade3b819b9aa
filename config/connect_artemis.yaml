# Consumes and prints a queue of Artemis. For AMQP in place of its own protocol, write amqp://localhost:5672.
input:
  jms_input:
    urls: [ "${JMS_URL:core://localhost:61616}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    transactions: required
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
