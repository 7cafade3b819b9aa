# The count starts again with the process, so Artemis dropped new messages as repeats.
# error: uses counter(), which does not depend on the message
input:
  jms_input: { urls: [ amqp://localhost:5672 ], destination: orders }
output:
  jms_output: { urls: [ amqp://localhost:5672 ], destination: copies, duplicate_id: "${! counter() }" }
