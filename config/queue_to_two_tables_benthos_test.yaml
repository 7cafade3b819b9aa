tests:
  - name: each line becomes a message that names its order
    target_processors: /output/broker/outputs/1/processors
    input_batch:
      - content: '{"id":1,"customer":"Ada","lines":[{"item":"pen","quantity":2},{"item":"ink","quantity":1}]}'
    output_batches:
      - - json_equals: { order_id: 1, item: pen, quantity: 2 }
        - json_equals: { order_id: 1, item: ink, quantity: 1 }
