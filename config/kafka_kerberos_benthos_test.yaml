tests:
  - name: a record is printed with its place
    input_batch:
      - content: first
        metadata: { kafka_partition: 2, kafka_offset: 7 }
    output_batches:
      - - json_equals: { partition: 2, offset: 7, value: first }
