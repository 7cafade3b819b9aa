# Turns orders into invoices on IBM MQ, with the factory and the queues from JMSAdmin's .bindings file.
# ./lib holds com.ibm.mq:com.ibm.mq.allclient and its dependencies, and com.sun.messaging.mq:fscontext.
# The client has built this factory and dialled with it, but the broker is untested.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
    jndi:
      connection_factory: ${JNDI_FACTORY:ConnectionFactory}
      properties:
        java.naming.factory.initial: com.sun.jndi.fscontext.RefFSContextFactory
        java.naming.provider.url: ${JNDI_URL:file:///etc/mq/jndi} # the directory of the file
    username: "${JMS_USER:app}"
    password: '${JMS_PASSWORD:}'
    destination: ${ORDERS:jndi:orders}
    redelivery:
      dead_letter: ${DEAD_ORDERS:jndi:deadOrders}

pipeline:
  processors:
    - mapping: |
        root.order = this.id
        root.total = this.quantity * this.price

output:
  jms_output:
    destination: ${INVOICES:jndi:invoices}
    transactions: join
