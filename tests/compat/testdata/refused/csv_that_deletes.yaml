# The file was deleted once it had been read, before its rows were written.
# error: Use the file input with delete_on_finish and a csv scanner
input:
  csv: { paths: [ orders.csv ], delete_on_finish: true }
output:
  jms_output: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
