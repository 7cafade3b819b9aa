# Sends the envelopes that backup.yaml wrote to a queue, in order, and exits. The file is left as it
# is, so a second run sends them again. A message keeps its expiry: add `time_to_live: 0s` to clear it.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  file:
    paths: [ "${BACKUP_FILE:orders.jsonl}" ]
    scanner:
      lines:
        max_buffer_size: 1073741824 # the default would end the file at its first line over 64 KiB

pipeline:
  threads: 1 # keeps the file's order
  processors:
    - mapping: root = if content().trim().length() == 0 { deleted() }

output:
  reject_errored:
    jms_output:
      urls: [ "${JMS_URL:amqp://localhost:5672}" ]
      destination: ${JMS_QUEUE:orders}
      format: envelope
      batching: { count: 100, byte_size: 4194304, period: 100ms }
