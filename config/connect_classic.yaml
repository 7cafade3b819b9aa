# Consumes and prints a queue of ActiveMQ Classic. A stock broker serves OpenWire at this URL.
input:
  jms_input:
    urls: [ "${JMS_URL:tcp://localhost:61616}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    transactions: required
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
