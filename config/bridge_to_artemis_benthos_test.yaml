tests:
  - name: a message keeps the id that tells its repeats, and passes its first id on
    input_batch:
      - content: new
        metadata: { jms_message_id: "ID:1" }
      - content: bridged before
        metadata: { jms_message_id: "ID:2", origin_id: "ID:0" }
    output_batches:
      - - metadata_equals: { jms_message_id: "ID:1", origin_id: "ID:1" }
        - metadata_equals: { jms_message_id: "ID:2", origin_id: "ID:0" }
