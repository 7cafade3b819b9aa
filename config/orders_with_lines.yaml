# Looks up the customer of each order, and then writes the order and its lines, together and exactly once. A later
# version of an order replaces the earlier one. An order with an unknown customer or a bad line leaves nothing behind,
# and moves to the dead-letter queue. The table customers (id, email) must exist.
#
# With no settings it uses the SQLite file shop.db; SQL_DRIVER=mysql and SQL_DSN name a server. For PostgreSQL, write
# $1 for each question mark.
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
    - label: customer
      sql_lookup:
        driver: ${SQL_DRIVER:sqlite}
        dsn: ${SQL_DSN:shop.db}
        query: SELECT id FROM customers WHERE email = ?
        args_mapping: root = [ this.email ]
        result_map: root.customers = this
    - mutation: root.customer_id = this.customers.0.id.or(throw("no such customer"))

output:
  sql_output:
    driver: ${SQL_DRIVER:sqlite}
    dsn: ${SQL_DSN:shop.db}
    init_statement: |
      CREATE TABLE IF NOT EXISTS orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL);
      CREATE TABLE IF NOT EXISTS order_lines (
        order_id bigint NOT NULL, item varchar(80) NOT NULL, quantity integer NOT NULL,
        PRIMARY KEY (order_id, item), FOREIGN KEY (order_id) REFERENCES orders (id))
    transactions: join
    queries:
      - query: DELETE FROM order_lines WHERE order_id = ?
        args_mapping: root = [ this.id ]
        when: this.version > 1
      - query: DELETE FROM orders WHERE id = ?
        args_mapping: root = [ this.id ]
        when: this.version > 1
      - table: orders
        columns: [ id, customer_id ]
        args_mapping: root = [ this.id, this.customer_id ]
      - table: order_lines
        columns: [ order_id, item, quantity ]
        rows_mapping: root = this.lines.map_each(line -> [ this.id, line.item, line.quantity ])
