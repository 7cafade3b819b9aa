tests:
  - name: sends the body without the HTTP headers
    target_processors: /pipeline/processors
    input_batch:
      - content: Ada
        metadata: { Authorization: Bearer example }
    output_batches:
      - - content_equals: Ada
          bloblang: metadata().length() == 0
