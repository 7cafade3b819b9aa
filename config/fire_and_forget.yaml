# Puts each POST on a queue. The HTTP status is 200 only once the broker has the message.
#   curl -d Ada localhost:4195/send
input:
  http_server:
    path: /send

pipeline:
  processors:
    # HTTP headers are metadata, and would become JMS properties: Authorization and Cookie too.
    - mapping: meta = deleted()

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${REQUEST_QUEUE:hello}
