# Appends valid orders to a file, one a line, and moves the others to a queue with the reason.
# Run it from the directory that holds resources/. The file is not flushed to disk: backup.yaml shows how to.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}

pipeline:
  processors:
    - mapping: meta invalid_because = deleted() # an order that was mended may still have it
    - try:
        - json_schema:
            schema_path: file://./resources/order.schema.json
        - mapping: 'root = this.format_json(no_indent: true)'
    # A retry cannot mend an invalid order, and would write its valid neighbours again.
    - catch:
        - mapping: meta invalid_because = error()

output:
  switch:
    cases:
      - check: "@invalid_because != null"
        output:
          jms_output:
            urls: [ "${JMS_URL:amqp://localhost:5672}" ]
            destination: ${INVALID_ORDERS:orders.invalid}
      - output:
          file:
            path: ${ORDERS_FILE:orders.jsonl}
            codec: lines
