# Empties a queue onto standard output, one line of JSON for each message, and exits.
http:
  enabled: false

input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${QUEUE:invoices}
    mode: drain

pipeline:
  threads: 1
  processors:
    - mapping: |
        root.epoch = @jms_epoch
        root.body = this.catch(content().string())

output:
  stdout: {}
