tests:
  - name: a key becomes the group, and a tombstone is dropped
    input_batch:
      - content: first
        metadata: { kafka_key: ada, kafka_tombstone_message: false }
      - content: ""
        metadata: { kafka_key: ada, kafka_tombstone_message: true }
      - content: second
        metadata: { kafka_key: "", kafka_tombstone_message: false }
    output_batches:
      - - content_equals: first
          metadata_equals: { jms_group_id: ada }
        - content_equals: second
          bloblang: '@jms_group_id == null'
