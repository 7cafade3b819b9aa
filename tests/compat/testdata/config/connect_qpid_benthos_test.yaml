tests:
  - name: a message is printed after its id
    target_processors: /pipeline/processors
    input_batch:
      - { content: hello, metadata: { jms_message_id: "ID:1" } }
    output_batches:
      - - content_equals: ID:1 hello
