tests:
  - name: a valid order becomes one line, and any other keeps its payload and gains the reason
    input_batch:
      - content: |
          { "id": 7,
            "quantity": 3, "price": 20 }
        metadata: { jms_message_id: "ID:7", invalid_because: an earlier fault }
      - content: '{ "id": 8, "quantity": 3 }'
      - content: not JSON
    output_batches:
      - - content_equals: '{"id":7,"price":20,"quantity":3}'
          bloblang: "@invalid_because == null"
        - content_equals: '{ "id": 8, "quantity": 3 }'
          bloblang: '@invalid_because.contains("price") && !errored()'
        - content_equals: not JSON
          bloblang: "@invalid_because != null"
