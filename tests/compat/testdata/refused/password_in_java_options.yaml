# This put a password on the JVM's command line, where other users of the machine could read it.
# error: move that property to java.system_properties
input:
  jms_input:
    java:
      classpath: [ ./lib/*.jar ]
      connection_factory_class: org.apache.activemq.ActiveMQConnectionFactory
      options: [ -Djavax.net.ssl.keyStorePassword=changeit ]
    destination: orders
    redelivery: { dead_letter: orders.dead }
output:
  drop: {}
