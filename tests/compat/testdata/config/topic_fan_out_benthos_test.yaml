tests:
  - name: large or urgent orders are marked for review
    target_processors: /pipeline/processors
    input_batch:
      - { content: large, metadata: { amount: 1500, jms_priority: 4 } }
      - { content: urgent, metadata: { amount: 10, jms_priority: 9 } }
      - { content: small, metadata: { amount: 10, jms_priority: 4 } }
      - { content: unpriced }
    output_batches:
      - - bloblang: '@review == true'
        - bloblang: '@review == true'
        - bloblang: '@review == false'
        - bloblang: '@review == false'
