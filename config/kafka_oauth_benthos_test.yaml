tests:
  - name: a message passes unchanged
    input_batch:
      - content: first
    output_batches:
      - - content_equals: first
