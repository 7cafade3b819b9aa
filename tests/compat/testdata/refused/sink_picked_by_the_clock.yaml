# After a crash, a message that was already in the table could be late, and be sent to the queue as well.
# error: Make the check of the message's own values
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
output:
  switch:
    cases:
      - check: this.due < timestamp_unix()
        output:
          jms_output: { destination: late, transactions: join }
      - output:
          sql_output: { driver: sqlite, dsn: shop.db, table: orders, columns: [ id ], args_mapping: "root = [ this.id ]", transactions: join }
