tests:
  - name: the request id becomes the correlation id, and other headers stay behind
    input_batch:
      - content: '{ "id": 7 }'
        metadata: { X-Request-Id: request-7, Authorization: Bearer example }
    output_batches:
      - - content_equals: '{ "id": 7 }'
          bloblang: 'metadata() == { "jms_correlation_id": "request-7" }'
