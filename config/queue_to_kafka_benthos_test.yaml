tests:
  - name: the key is the sender's own, or else the group, and the payload is untouched
    input_batch:
      - content: '{ "id": 1 }'
        metadata: { jms_group_id: eu }
      - content: second
        metadata: { jms_group_id: eu, partition_key: ada }
      - content: third
    output_batches:
      - - content_equals: '{ "id": 1 }'
          metadata_equals: { partition_key: eu }
        - metadata_equals: { partition_key: ada }
        - bloblang: '@partition_key == null'
