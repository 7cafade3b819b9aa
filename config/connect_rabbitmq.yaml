# Consumes and prints a queue of RabbitMQ 4. The queue must exist.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    provider: rabbitmq
    virtual_host: ${JMS_VIRTUAL_HOST:/}
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
