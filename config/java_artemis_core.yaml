# Turns orders into invoices on Artemis, in one transaction, where only the Core protocol is open.
# ./lib holds org.apache.artemis:artemis-jakarta-client and its dependencies.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
      connection_factory_class: org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory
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
