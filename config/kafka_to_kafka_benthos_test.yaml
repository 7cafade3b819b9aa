tests:
  - name: a record keeps what the output needs to place it
    input_batch:
      - content: first
        metadata: { kafka_partition: 2, kafka_timestamp_ms: 1700000000000 }
    output_batches:
      - - content_equals: first
          bloblang: '@kafka_partition == 2 && @kafka_timestamp_ms == 1700000000000'
