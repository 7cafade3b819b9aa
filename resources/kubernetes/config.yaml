# Writes each order to a table exactly once, with any number of replicas.
http:
  address: ${HTTP_ADDRESS:0.0.0.0:4195}

logger:
  format: json

# Keep terminationGracePeriodSeconds, in deployment.yaml, at least 5 seconds above this.
shutdown_timeout: 20s

input:
  label: orders # autoscaler.yaml finds the backlog by this label.
  jms_input:
    urls: [ "${JMS_URL}" ]
    username: '${JMS_USER}'
    password_file: ${JMS_PASSWORD_FILE}
    destination: ${ORDERS:orders}
    backlog_interval: 15s
    redelivery:
      max_attempts: 3
      dead_letter: ${DEAD_ORDERS:orders.dead}

output:
  sql_output:
    driver: ${SQL_DRIVER:postgres}
    dsn: '${SQL_DSN}'
    init_statement: CREATE TABLE IF NOT EXISTS orders (id bigint NOT NULL, quantity integer, price decimal(12, 2))
    table: orders
    columns: [ id, quantity, price ]
    args_mapping: root = [ this.id, this.quantity, this.price ]
    transactions: join
