# Answers each POST with the reply of a JMS service, such as hello_service.yaml, or with status 504.
#   curl -d Ada localhost:4195/call
input:
  http_server:
    path: /call
    timeout: 1m
    sync_response:
      status: ${! @gateway_status.or(200) }

pipeline:
  # Each thread waits for one call at a time.
  threads: 32
  processors:
    # HTTP headers are metadata, and would become JMS properties: Authorization and Cookie too.
    - mapping: meta = deleted()
    - label: call
      jms_request:
        urls: [ "${JMS_URL:amqp://localhost:5672}" ]
        destination: ${REQUEST_QUEUE:hello}
        delivery_mode: non_persistent
        timeout: ${REQUEST_TIMEOUT:10s}
    - catch:
        - log: { level: WARN, message: "${! error() }" }
        - mapping: |
            root = "The service did not answer."
            meta gateway_status = 504

output:
  sync_response: {}
