tests:
  - name: passes the reply on
    target_processors: /pipeline/processors
    mocks:
      call:
        mapping: root = "Hello, " + content().string() + "!"
    input_batch:
      - content: Ada
        metadata: { Authorization: Bearer example }
    output_batches:
      - - content_equals: Hello, Ada!
          bloblang: metadata().length() == 0

  - name: turns a timeout into status 504
    target_processors: /pipeline/processors
    mocks:
      call:
        mapping: root = throw("the request timed out")
    input_batch:
      - content: Ada
    output_batches:
      - - content_equals: The service did not answer.
          bloblang: "@gateway_status == 504 && !errored()"
