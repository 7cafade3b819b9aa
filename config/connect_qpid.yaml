# Consumes and prints a queue of Qpid Broker-J, in one of its virtual hosts.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    virtual_host: ${JMS_VIRTUAL_HOST:default}
    transactions: required
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
