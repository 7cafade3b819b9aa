# Consumes and prints a queue of Azure Service Bus. JMS_URL is amqps://NAMESPACE.servicebus.windows.net,
# and the user and password are the name and key of a shared access policy.
# This follows the documentation, and has not been run on the real broker.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    provider: azure_service_bus
    max_in_flight_messages: 100 # their locks run from when they arrive
    destination: ${JMS_QUEUE:orders}

pipeline:
  processors:
    - mapping: root = @jms_message_id.or("-") + " " + content().string()

output:
  stdout: {}
