# The first half of an exchange that survives its caller: keeps each POST in a cache, then sends it
# one way, naming a fixed reply queue. Any replica of async_listener.yaml completes the exchange.
#   mkdir pending; curl -d Ada localhost:4195/submit
input:
  http_server:
    path: /submit

pipeline:
  processors:
    # This also drops the HTTP headers, which would become JMS properties.
    - mapping: 'meta = { "jms_correlation_id": uuid_v4() }'
    - label: remember
      cache:
        resource: pending
        operator: set
        key: ${! @jms_correlation_id }
        value: ${! content() }

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${REQUEST_QUEUE:hello}
    reply_to: ${REPLY_QUEUE:hello.replies}

# Replicas must share this cache. The directory must exist, and nothing removes its files: in
# production, use a cache whose entries expire.
cache_resources:
  - label: pending
    file:
      directory: ${PENDING_DIR:./pending}
