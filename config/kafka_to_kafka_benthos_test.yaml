tests:
  - name: a record keeps its time, and one that has none gets the present
    input_batch:
      - content: first
        metadata: { kafka_timestamp_ms: 1700000000000 }
      - content: second
        metadata: { kafka_timestamp_ms: -1 }
    output_batches:
      - - content_equals: first
          bloblang: '@kafka_timestamp_ms == 1700000000000'
        - bloblang: '@kafka_timestamp_ms > 1700000000000'
