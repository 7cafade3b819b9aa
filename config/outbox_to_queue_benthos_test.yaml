tests:
  - name: the payload becomes the body, and the kind the JMS type
    input_batch:
      - content: '{"id":1,"kind":"order","payload":"<order/>"}'
    output_batches:
      - - content_equals: <order/>
          metadata_equals: { jms_type: order }
