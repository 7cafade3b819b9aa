tests:
  - name: JSON stays JSON, and other text becomes a string
    input_batch:
      - json_content: { total: 60 }
        metadata: { jms_epoch: 1 }
      - content: hello
        metadata: { jms_epoch: 1 }
    output_batches:
      - - json_equals: { epoch: 1, body: { total: 60 } }
        - json_equals: { epoch: 1, body: hello }
