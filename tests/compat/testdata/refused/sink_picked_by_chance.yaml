# After a crash, a message that was already in the table could be sent to the queue as well.
# error: Use a switch whose checks read the message
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
output:
  broker:
    pattern: round_robin
    outputs:
      - jms_output: { destination: invoices, transactions: join }
      - sql_output: { driver: sqlite, dsn: shop.db, table: orders, columns: [ id ], args_mapping: "root = [ this.id ]", transactions: join }
