# This deleted every row that it had delivered, also for a user who only meant to read the table.
# error: delete: is required: write delete: true for an outbox
# error: delete: false to read the table once and leave it as it is
input:
  sql_input: { driver: postgres, dsn: "postgres://app@127.0.0.1:1/shop", table: customers }
output:
  reject_errored:
    stdout: {}
