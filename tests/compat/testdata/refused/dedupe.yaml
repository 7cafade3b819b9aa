# A message whose write had failed was dropped as a repeat when it came again.
# error: Remove dedupe
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
pipeline:
  processors:
    - dedupe: { cache: seen, key: '${! this.id }' }
output:
  reject_errored:
    http_client: { url: http://127.0.0.1:1 }
cache_resources:
  - { label: seen, memory: {} }
