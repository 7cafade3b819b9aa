tests:
  - name: an order becomes an invoice
    input_batch:
      - json_content: { id: 7, quantity: 3, price: 20 }
    output_batches:
      - - json_equals: { order: 7, total: 60 }
