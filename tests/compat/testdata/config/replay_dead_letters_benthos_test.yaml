tests:
  - name: a dead letter is addressed to its origin, and loses only what it gained
    input_batch:
      - content: order
        metadata:
          jms_destination: queue://orders.dead
          dead_letter_origin: queue://orders.eu
          dead_letter_reason: no price
          region: eu
      - content: put there by hand
        metadata: { jms_destination: queue://orders.dead }
    output_batches:
      - - bloblang: 'metadata() == { "jms_destination": "queue://orders.eu", "region": "eu" }'
        - bloblang: metadata().length() == 0
