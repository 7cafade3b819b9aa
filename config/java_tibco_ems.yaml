# Turns orders into invoices on TIBCO EMS, in one transaction. ./lib holds tibjms.jar and jms-2.0.jar.
# This follows the documentation, and is untested: the client comes only with the product.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
    jndi:
      connection_factory: ${JNDI_FACTORY:ConnectionFactory}
      properties:
        java.naming.factory.initial: com.tibco.tibjms.naming.TibjmsInitialContextFactory
        java.naming.provider.url: ${JNDI_URL:tibjmsnaming://localhost:7222}
        java.naming.security.principal: "${JMS_USER:}"
        java.naming.security.credentials: '${JMS_PASSWORD:}'
    # The lookup and the connection each log in.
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
