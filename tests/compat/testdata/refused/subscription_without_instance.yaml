# The subscription was named after the host. In a container, each restart made a new one and stranded the old one's backlog.
# command: run
# error: must be set with shared: false
# error: use the host name
input:
  jms_input:
    urls: [ amqp://127.0.0.1:1 ]
    destination: topic://prices
    subscription: { name: billing, shared: false }
