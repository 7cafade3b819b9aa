# Consumes and prints a queue of IBM MQ 9.2.1 or later, through an AMQP channel.
# This follows the documentation, and has not been run on the real broker.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    provider: ibm_mq
    destination: ${JMS_QUEUE:ORDERS}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
