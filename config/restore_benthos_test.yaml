tests:
  - name: envelopes pass byte for byte
    target_processors: /pipeline/processors
    input_batch:
      - content: '{"version":1,"properties":{"z":9223372036854775807,"a":1.0},"body":"x"}'
    output_batches:
      - - content_equals: '{"version":1,"properties":{"z":9223372036854775807,"a":1.0},"body":"x"}'
