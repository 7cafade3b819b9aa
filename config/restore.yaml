# Sends the envelopes that backup.yaml wrote to a queue, in order, and exits: with 0 only if every line was sent.
# The file is left as it is, so a second run sends them again. A message keeps its expiry: add `time_to_live: 0s`
# to clear it. `benthos-jms jms restore` does the same without a config; use this one to edit messages on the way.
input:
  jms_restore:
    path: ${BACKUP_FILE:orders.jsonl}

pipeline:
  processors:
    - noop: {} # a mutation here can edit each envelope

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${JMS_QUEUE:orders}
    format: envelope
