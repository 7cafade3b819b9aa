tests:
  - name: a message names its source, and its payload is untouched
    input_batch:
      - content: first
    output_batches:
      - - content_equals: first
          metadata_equals: { source: orders-bridge }
