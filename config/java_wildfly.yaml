# Turns orders into invoices on WildFly, in one transaction, by the names in its JNDI. ./lib holds bin/client/jboss-client.jar.
# Each queue needs an entry under java:jboss/exported/, which its name here leaves out.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
    jndi:
      connection_factory: jms/RemoteConnectionFactory
      properties:
        java.naming.factory.initial: org.wildfly.naming.client.WildFlyInitialContextFactory
        java.naming.provider.url: ${JNDI_URL:http-remoting://localhost:8080}
        java.naming.security.principal: "${JMS_USER:}"
        java.naming.security.credentials: '${JMS_PASSWORD:}'
    username: "${JMS_USER:}"
    password: '${JMS_PASSWORD:}'
    destination: ${ORDERS:jndi:jms/orders}
    redelivery:
      dead_letter: ${DEAD_ORDERS:jndi:jms/deadOrders}

pipeline:
  processors:
    - mapping: |
        root.order = this.id
        root.total = this.quantity * this.price

output:
  jms_output:
    destination: ${INVOICES:jndi:jms/invoices}
    transactions: join
