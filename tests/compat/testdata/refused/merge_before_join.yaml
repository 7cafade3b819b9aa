# One message held the data of several epochs, which committed at different times.
# error: Merge in the input's batching.processors
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
output:
  jms_output:
    destination: invoices
    transactions: join
    batching: { period: 1s, processors: [ archive: { format: lines } ] }
