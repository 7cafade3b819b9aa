tests:
  - name: an order becomes an invoice, and keeps its headers
    input_batch:
      - json_content: { id: 7, quantity: 3, price: 20 }
        metadata: { jms_correlation_id: order-7 }
    output_batches:
      - - json_equals: { order: 7, total: 60 }
          metadata_equals: { jms_correlation_id: order-7 }

  - name: an order with no price fails
    input_batch:
      - json_content: { id: 8, quantity: 3 }
    output_batches:
      - - bloblang: errored()
