# Writes each order to one table and its lines to another, together and exactly once. An order of which
# any row is refused leaves nothing behind, and moves to the dead-letter queue. With no settings it writes
# to the SQLite file shop.db; SQL_DRIVER=postgres or mysql, and SQL_DSN, name a server.
#
# Separate outputs can each have processors and metrics. If you need neither, orders_with_lines.yaml is simpler.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      max_attempts: 3
      dead_letter: ${DEAD_ORDERS:orders.dead}

# Outputs with the same driver and dsn share a transaction, and write in the order that they have here.
output:
  broker:
    pattern: fan_out_fail_fast
    outputs:
      - label: orders
        sql_output:
          driver: ${SQL_DRIVER:sqlite}
          dsn: ${SQL_DSN:shop.db}
          init_statement: CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, customer text)
          table: orders
          columns: [ id, customer ]
          args_mapping: root = [ this.id, this.customer ]
          transactions: join
      - label: lines
        processors:
          - mapping: 'root = this.lines.map_each(line -> line.assign({ "order_id": this.id }))'
          - unarchive: { format: json_array }
        sql_output:
          driver: ${SQL_DRIVER:sqlite}
          dsn: ${SQL_DSN:shop.db}
          init_statement: |
            CREATE TABLE IF NOT EXISTS order_lines (
              order_id bigint NOT NULL, item text NOT NULL, quantity integer NOT NULL,
              FOREIGN KEY (order_id) REFERENCES orders (id))
          table: order_lines
          columns: [ order_id, item, quantity ]
          args_mapping: root = [ this.order_id, this.item, this.quantity ]
          transactions: join
