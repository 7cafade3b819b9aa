tests:
  - name: an order keeps every digit, and gains the time and the day on which it was sent
    input_batch:
      - content: '{ "id": 9007199254740993, "quantity": 3, "price": 19.90 }'
        metadata: { jms_timestamp: 1798761599999 }
    output_batches:
      - - content_equals: '{"id":9007199254740993,"price":19.90,"quantity":3,"sent_at":"2026-12-31T23:59:59.999Z"}'
          metadata_equals: { day: "2026-12-31" }
