tests:
  - name: greets, and keeps the way back
    target_processors: /pipeline/processors
    input_batch:
      - content: Ada
        metadata: { jms_reply_to: "queue://replies" }
    output_batches:
      - - content_equals: Hello, Ada!
          metadata_equals: { jms_reply_to: "queue://replies" }

  - name: fails a request that names nobody
    target_processors: /pipeline/processors
    input_batch:
      - content: " "
    output_batches:
      - - bloblang: errored()
