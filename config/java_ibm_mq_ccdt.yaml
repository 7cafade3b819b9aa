# Turns orders into invoices on IBM MQ, with the channel and the address from a channel table (CCDT).
# ./lib holds com.ibm.mq:com.ibm.mq.allclient and its dependencies.
# The client has built this factory and dialled with it, but the broker is untested.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
      connection_factory_class: com.ibm.mq.jms.MQConnectionFactory
      connection_factory_properties:
        transportType: 1 # a client channel; the default needs a queue manager on this machine
        queueManager: ${MQ_QUEUE_MANAGER:QM1}
        CCDTURL: ${MQ_CCDT:file:///etc/mq/ccdt.json}
    username: "${JMS_USER:app}"
    password: '${JMS_PASSWORD:}'
    destination: ${ORDERS:DEV.QUEUE.1}
    redelivery:
      dead_letter: ${DEAD_ORDERS:DEV.QUEUE.3}

pipeline:
  processors:
    - mapping: |
        root.order = this.id
        root.total = this.quantity * this.price

output:
  jms_output:
    destination: ${INVOICES:DEV.QUEUE.2}
    transactions: join
