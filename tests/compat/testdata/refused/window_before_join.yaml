# A message that was retried came too late for its window, and was acknowledged unwritten.
# error: Remove the buffer
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
buffer:
  system_window: { size: 1m }
output:
  jms_output: { destination: invoices, transactions: join }
