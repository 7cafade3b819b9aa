tests:
  - name: takes the next hop off the slip, and ends at the done queue
    target_processors: /pipeline/processors
    input_batch:
      - json_content: {}
        metadata: { jms_destination: "queue://check", slip: "price, ship" }
      - json_content: { visited: [ check, price ] }
        metadata: { jms_destination: "queue://ship" }
    output_batches:
      - - json_equals: { visited: [ check ] }
          metadata_equals: { next_hop: price, slip: ship }
        - json_equals: { visited: [ check, price, ship ] }
          metadata_equals: { next_hop: done }
