# Sends the rows of an outbox table to a queue, and deletes them. The application inserts a row in
# the transaction that it describes, into a table such as
#   CREATE TABLE outbox (id bigserial PRIMARY KEY, kind text, payload text)
# A row can be sent twice, with the same id, and Artemis drops the repeat. For another broker,
# remove duplicate_id.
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
    duplicate_id: ${! @jms_message_id }
