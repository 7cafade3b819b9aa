tests:
  - name: a decoded record becomes a text message, and a tombstone is dropped
    mocks:
      from_avro: { noop: {} } # The test then needs no registry, and its input is what the decoder gives.
    input_batch:
      - content: '{"id":"007","total":39.80}'
      - content: ""
        metadata: { kafka_tombstone_message: true }
    output_batches:
      - - content_equals: '{"id":"007","total":39.80}'
          metadata_equals: { jms_body_type: text, jms_content_type: application/json }
