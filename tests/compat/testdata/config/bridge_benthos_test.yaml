tests:
  - name: a message keeps its first id over any number of bridges
    input_batch:
      - content: new
        metadata: { jms_message_id: "ID:1" }
      - content: bridged before
        metadata: { jms_message_id: "ID:2", origin_id: "ID:0" }
    output_batches:
      - - metadata_equals: { origin_id: "ID:1" }
        - metadata_equals: { origin_id: "ID:0" }
