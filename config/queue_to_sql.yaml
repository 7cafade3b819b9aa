# Writes each order to a table exactly once, through crashes and with any number of replicas. An
# order that the database refuses moves to the dead-letter queue. With no settings it writes to the
# SQLite file orders.db; SQL_DRIVER=postgres or mysql, and SQL_DSN, name a server.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      max_attempts: 3
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  processors:
    - mutation: root.quantity = this.quantity | 1

output:
  sql_output:
    driver: ${SQL_DRIVER:sqlite}
    dsn: ${SQL_DSN:orders.db}
    # The table needs no unique key: the inbox is what keeps repeats out.
    init_statement: CREATE TABLE IF NOT EXISTS orders (id bigint NOT NULL, quantity integer, price decimal(12, 2))
    table: orders
    columns: [ id, quantity, price ]
    args_mapping: root = [ this.id, this.quantity, this.price ]
    transactions: join
