# Turns orders into invoices on Solace, in one transaction, which the client profile must allow.
# ./lib holds com.solacesystems:sol-jms and its dependencies.
# The client has built this factory and dialled with it, but the broker is untested.
input:
  jms_input:
    java:
      classpath: [ "${JMS_JARS:./lib/*.jar}" ]
      connection_factory_class: com.solacesystems.jms.SolConnectionFactoryImpl
      connection_factory_properties:
        host: ${SOLACE_HOST:tcp://localhost:55555}
        VPN: ${SOLACE_VPN:default}
        directTransport: false # transactions need this
        reconnectRetries: 0 # the input reconnects by itself
    username: "${JMS_USER:default}"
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
