tests:
  - name: an order with no quantity is for one item
    input_batch:
      - content: '{"id":1,"price":20}'
      - content: '{"id":2,"price":20,"quantity":3}'
    output_batches:
      - - json_equals: { id: 1, price: 20, quantity: 1 }
        - json_equals: { id: 2, price: 20, quantity: 3 }
