# Moves a queue into a topic on Amazon MSK, at least once, and logs in by IAM. It is untested on MSK.
# The key is in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For the machine's role, add aws.credentials.from_ec2_role.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  processors:
    - mapping: meta source = "orders-bridge" # This becomes a header of the record.

output:
  kafka_output:
    seed_brokers: [ "${KAFKA_BROKERS:localhost:9098}" ]
    topic: ${TOPIC:orders}
    tls: { enabled: true }
    sasl:
      - mechanism: AWS_MSK_IAM
