# Consumes and prints a queue of Artemis. Its port 61616 serves AMQP too, as tcp://localhost:61616.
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
