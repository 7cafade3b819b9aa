# Benthos's batcher saw a failure only in the first part of each message, and acknowledged the others.
# error: Unarchive before that batching
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
output:
  http_client:
    url: http://127.0.0.1:1
    batching: { period: 1s, processors: [ unarchive: { format: lines } ] }
