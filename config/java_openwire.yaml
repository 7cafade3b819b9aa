# Turns orders into invoices on ActiveMQ Classic, in one transaction, where only OpenWire is open.
# ./lib holds org.apache.activemq:activemq-client and its dependencies.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
      connection_factory_class: org.apache.activemq.ActiveMQConnectionFactory
      connection_factory_properties:
        brokerURL: ${JMS_URL:tcp://localhost:61616}
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    destination: ${ORDERS:orders}
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  processors:
    - mapping: |
        root.order = this.id
        root.total = this.quantity * this.price

output:
  jms_output:
    destination: ${INVOICES:invoices}
    transactions: join
