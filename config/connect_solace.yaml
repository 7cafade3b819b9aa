# Consumes and prints a queue of Solace, through the AMQP port of its message VPN.
# This follows the documentation, and has not been run on the real broker.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    provider: solace
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
