tests:
  - name: the headers come from the JMS message, or have fallbacks
    input_batch:
      - content: <order/>
        metadata: { jms_message_id: "ID:7", jms_key: 01K0, jms_content_type: text/xml }
      - content: "{}"
        metadata: { jms_key: 01K1 }
      - content: "{}"
        metadata: { jms_message_id: "ID:8", replayed_message_id: "ID:7" }
    output_batches:
      - - metadata_equals: { key: "ID:7", content_type: text/xml }
        - metadata_equals: { key: 01K1, content_type: application/json }
        - metadata_equals: { key: "ID:7" }
