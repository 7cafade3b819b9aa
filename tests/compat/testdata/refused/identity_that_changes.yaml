# Each delivery has a new jms_key, so a message that came again was written twice.
# error: uses @jms_key, which does not depend on the message
input:
  jms_input: { urls: [ amqp://localhost:5672 ], destination: orders, identity: "${! @jms_key }" }
output:
  sql_output: { driver: sqlite, dsn: orders.db, table: orders, columns: [ id ], args_mapping: "root = [ this.id ]", transactions: join }
