# Turns orders into invoices on IBM MQ, in one transaction, over a client channel.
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
        channel: ${MQ_CHANNEL:DEV.APP.SVRCONN}
        connectionNameList: ${MQ_HOST:localhost}(${MQ_PORT:1414})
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
    # targetClient=1 leaves out the RFH2 header, for a reader that is not JMS.
    destination: ${INVOICES:queue:///DEV.QUEUE.2?targetClient=1}
    transactions: join
