tests:
  - name: gives the request an id, under which it is remembered
    target_processors: /pipeline/processors
    mocks:
      remember:
        mutation: meta remembered_as = @jms_correlation_id
    input_batch:
      - content: Ada
        metadata: { Authorization: Bearer example }
    output_batches:
      - - content_equals: Ada
          bloblang: "@jms_correlation_id.length() == 36 && @remembered_as == @jms_correlation_id && @Authorization == null"
