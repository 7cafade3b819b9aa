# Turns orders into invoices on IBM MQ, over a channel with TLS and a client certificate.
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
        SSLCipherSuite: TLS_AES_256_GCM_SHA384
        SSLPeerName: ${MQ_PEER_NAME:CN=QM1} # IBM's client checks this, and not the host name
      system_properties:
        com.ibm.mq.cfg.useIBMCipherMappings: false
        javax.net.ssl.trustStore: ${TRUST_STORE:./trust.p12}
        javax.net.ssl.trustStorePassword: '${TRUST_STORE_PASSWORD:}'
        javax.net.ssl.keyStore: ${KEY_STORE:./key.p12}
        javax.net.ssl.keyStorePassword: '${KEY_STORE_PASSWORD:}'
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
