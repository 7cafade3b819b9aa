# Sends each row of an outbox table to a queue exactly once, through crashes and with any number of
# replicas, and deletes it. The application inserts a row in the transaction that it describes, into
# a table such as
#   CREATE TABLE outbox (id bigserial PRIMARY KEY, kind text, payload text)
# The state queue holds a token that records what has been sent. Make it once, before the first run:
#   benthos-jms jms init config/outbox_to_queue.yaml
input:
  sql_input:
    driver: ${SQL_DRIVER:postgres}
    dsn: ${SQL_DSN:postgres://localhost/shop}
    table: outbox
    delete: true

pipeline:
  processors:
    - mapping: |
        root = this.payload.not_null()
        meta jms_type = this.kind

output:
  jms_output:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    transactions: join
    state_queue: ${ORDERS:orders}.state
