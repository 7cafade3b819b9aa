# Sends each POST to a queue, and answers 200 only once the broker has confirmed it.
#   curl -H 'X-Request-Id: 7' -d '{"id":7}' localhost:4195/orders
input:
  http_server:
    path: /orders
    timeout: 30s

pipeline:
  processors:
    # HTTP headers are metadata, and would become JMS properties: Authorization and Cookie too.
    - mapping: |
        meta = deleted()
        meta jms_correlation_id = metadata("X-Request-Id") | deleted()
        meta traceparent = metadata("Traceparent") | deleted()
        meta tracestate = metadata("Tracestate") | deleted()

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    batching: { count: 100, period: 5ms } # requests that come together share a transaction
