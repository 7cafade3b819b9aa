tests:
  - name: an order with no quantity is for one item
    input_batch:
      - content: '{"id":1,"price":20}'
      - content: '{"id":2,"price":20,"quantity":3}'
    output_batches:
      - - json_equals: { id: 1, price: 20, quantity: 1 }
        - json_equals: { id: 2, price: 20, quantity: 3 }

  - name: an array of orders fails the mapping, and would become a dead letter
    input_batch:
      - content: '[{"id":1},{"id":2}]'
    output_batches:
      - - bloblang: error().contains("array")

  - name: the row has the values in the order of the columns
    target_processors: /output
    input_batch:
      - content: '{"id":2,"price":19.99,"quantity":3}'
    output_batches:
      - - json_equals: [ 2, 3, 19.99 ]
