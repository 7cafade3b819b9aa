tests:
  - name: an id becomes an order
    input_batch:
      - json_content: { id: 7 }
    output_batches:
      - - json_equals: { id: 7, quantity: 3, price: 20 }
          metadata_equals: { jms_type: order }
