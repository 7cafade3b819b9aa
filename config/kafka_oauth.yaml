# Moves a queue into a topic exactly once, and logs in to Kafka with tokens that it renews.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  processors:
    - mapping: meta source = "orders-bridge" # This becomes a header of the record.

output:
  kafka_output:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9093}" ]
    topic: ${TOPIC:orders}
    transactions: join
    tls:
      enabled: ${KAFKA_TLS:true} # Without it, the token travels as plain text.
    sasl:
      - mechanism: OAUTHBEARER
        oauth2:
          enabled: true
          token_url: ${TOKEN_URL:https://localhost:8443/oauth2/token}
          client_key: ${CLIENT_ID:orders-bridge}
          client_secret: "${CLIENT_SECRET:}"
          scopes: [ kafka ]
        extensions: # Confluent Cloud needs these, and other clusters ignore them.
          logicalCluster: ${CLUSTER_ID:lkc-1}
          identityPoolId: ${POOL_ID:pool-1}
