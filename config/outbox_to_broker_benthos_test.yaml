tests:
  - name: the payload becomes the body, and the kind the JMS type
    input_batch:
      - content: '{"id":1,"kind":"order","payload":"{\"id\":7}"}'
    output_batches:
      - - json_equals: { id: 7 }
          metadata_equals: { jms_type: order }
