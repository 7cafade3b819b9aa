tests:
  - name: joins a reply to its request, and fails one with a foreign id
    target_processors: /pipeline/processors
    mocks:
      recall:
        mapping: root = "Ada"
    input_batch:
      - content: Hello, Ada!
        metadata: { jms_correlation_id: 00112233-4455-6677-8899-aabbccddeeff }
      - content: Hello, stranger!
        metadata: { jms_correlation_id: ../other }
    output_batches:
      - - json_equals: { request: Ada, reply: "Hello, Ada!" }
        - content_equals: Hello, stranger!
          bloblang: errored()
