# Prints the records of a topic with their places, and logs in to Kafka by Kerberos.
input:
  kafka_input:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9092}" ] # Give each host's name as its principal has it.
    topics: [ "${TOPIC:orders}" ]
    consumer_group: ${GROUP:orders-printer}
    mode: ${MODE:stream}
    sasl:
      - mechanism: GSSAPI
        username: ${PRINCIPAL:orders-bridge@EXAMPLE.COM}
        kerberos:
          keytab_file: ${KEYTAB:/run/secrets/orders-bridge.keytab}
          config_file: ${KRB5_CONFIG:/etc/krb5.conf}
          service_name: kafka

pipeline:
  processors:
    - mapping: 'root = { "partition": @kafka_partition, "offset": @kafka_offset, "value": content().string() }'

output:
  stdout: {}
