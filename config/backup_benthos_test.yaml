tests:
  - name: an epoch is flushed once
    target_processors: /output/broker/outputs/1/processors
    mocks:
      flush: { mapping: 'root = "flushed"' }
    input_batch:
      - content: '{"body":"a"}'
      - content: '{"body":"b"}'
    output_batches:
      - - content_equals: flushed

  - name: a failed flush is an error, which holds back the commit
    target_processors: /output/broker/outputs/1/processors
    environment:
      BACKUP_FILE: no/such/directory/orders.jsonl
    input_batch:
      - content: '{"body":"a"}'
    output_batches:
      - - bloblang: errored()
