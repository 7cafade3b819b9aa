tests:
  - name: the time is the sender's, or else now
    input_batch:
      - content: first
        metadata: { jms_timestamp: 1700000000000 }
      - content: second
    output_batches:
      - - content_equals: first
          bloblang: '@sent_ms == 1700000000000'
        - bloblang: '@sent_ms > 1700000000000'
