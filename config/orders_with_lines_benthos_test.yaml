tests:
  - name: an order gets the id of its customer
    target_processors: /pipeline/processors
    mocks:
      customer:
        mutation: 'root.customers = [ { "id": 7 } ]'
    input_batch:
      - content: '{"id":1,"version":1,"email":"ada@example.com","lines":[{"item":"pen","quantity":2}]}'
    output_batches:
      - - json_contains: { id: 1, customer_id: 7 }

  - name: an order from an unknown address fails
    target_processors: /pipeline/processors
    mocks:
      customer:
        mutation: root.customers = []
    input_batch:
      - content: '{"id":2,"version":1,"email":"nobody@example.com","lines":[]}'
    output_batches:
      - - bloblang: error().contains("no such customer")

  - name: only a later version deletes first, and each line is a row
    target_processors: /output
    input_batch:
      - content: '{"id":1,"version":1,"customer_id":7,"lines":[{"item":"pen","quantity":2},{"item":"ink","quantity":1}]}'
      - content: '{"id":1,"version":2,"customer_id":7,"lines":[]}'
    output_batches:
      - - json_equals: [ [], [], [ [ 1, 7 ] ], [ [ 1, pen, 2 ], [ 1, ink, 1 ] ] ]
        - json_equals: [ [ [ 1 ] ], [ [ 1 ] ], [ [ 1, 7 ] ], [] ]
