# The messages went to a new queue of this whole name, where nobody read them.
# error: write queue://NAME in its place
# error: put queue:// before the whole of it
input:
  stdin: {}
output:
  jms_output:
    urls: [ amqp://127.0.0.1:1 ]
    destination: activemq:queue:orders
