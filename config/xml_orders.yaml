# Turns orders in XML into JSON, exactly once. One that is not well formed moves to the dead-letter queue.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${XML_ORDERS:orders.xml}
    mode: ${MODE:stream}
    redelivery:
      max_attempts: 3
      dead_letter: ${DEAD_ORDERS:orders.dead}

pipeline:
  processors:
    - mapping: |
        let order = content().parse_xml().order
        root.id = $order.get("-id").not_null()
        root.customer = $order.customer
        # An element is an array only where it repeats.
        root.items = [ $order.item | [] ].flatten().map_each(item -> {
          "sku": item.sku,
          "quantity": item.quantity.number()
        })
        meta jms_body_type = "text"
        meta jms_content_type = "application/json"

output:
  jms_output:
    destination: ${ORDERS:orders}
    transactions: join
