tests:
  - name: a dead letter is addressed to its origin, loses what it gained, and keeps its first id
    input_batch:
      - content: order
        metadata:
          jms_destination: queue://orders.dead
          dead_letter_origin: queue://orders.eu
          dead_letter_reason: no price
          dead_letter_message_id: "ID:7"
          region: eu
      - content: put there by hand
        metadata: { jms_destination: queue://orders.dead }
    output_batches:
      - - bloblang: 'metadata() == { "jms_destination": "queue://orders.eu", "region": "eu", "replayed_message_id": "ID:7" }'
        - bloblang: metadata().length() == 0
