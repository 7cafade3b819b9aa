# Fans a topic out to two queues: every order goes to the audit queue, and large ones to review too.
# Run as many replicas as you like. They share one durable subscription, named after the label.
input:
  label: order_fan_out
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: topic://${ORDERS_TOPIC:orders.placed}
    selector: region IN ('EU', 'UK')

pipeline:
  processors:
    - mutation: meta review = jms_selector("amount > 1000 OR JMSPriority > 6")

output:
  switch:
    cases:
      - continue: true
        output:
          jms_output:
            urls: [ "${JMS_URL:amqp://localhost:5672}" ]
            destination: ${AUDIT_QUEUE:orders.audit}
      - check: '@review'
        output:
          jms_output:
            urls: [ "${JMS_URL:amqp://localhost:5672}" ]
            destination: ${REVIEW_QUEUE:orders.review}
