# Turns orders into invoices on WebLogic, in one transaction. ./lib holds wlthint3client.jar.
# This follows the documentation, and is untested: the client comes only with the product.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
    jndi:
      connection_factory: ${JNDI_FACTORY:weblogic.jms.ConnectionFactory}
      properties:
        java.naming.factory.initial: weblogic.jndi.WLInitialContextFactory
        java.naming.provider.url: ${JNDI_URL:t3://localhost:7001}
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
