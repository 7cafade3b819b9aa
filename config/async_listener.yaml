# The second half of async_sender.yaml: joins each reply to the request in the shared cache, and
# passes the pair on in the transaction that consumes the reply. It leaves the cache entry, because
# a reply whose transaction is rolled back will need it again.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${REPLY_QUEUE:hello.replies}
    redelivery:
      dead_letter: ${UNMATCHED_QUEUE:hello.unmatched}

pipeline:
  processors:
    - branch:
        # The id becomes a file name, so it must be one that the sender could have made.
        request_map: |
          root = if @jms_correlation_id.or("").re_match("^[0-9a-f-]{36}$") { "" } else { throw("the reply has a foreign id") }
        processors:
          - label: recall
            cache:
              resource: pending
              operator: get
              key: ${! @jms_correlation_id }
        result_map: meta request = content().string()
    - try:
        - mapping: |
            root.request = @request
            root.reply = content().string()
            meta request = deleted()

output:
  jms_output:
    destination: ${DONE_QUEUE:hello.done}
    transactions: join

# Replicas must share this cache. The directory must exist, and nothing removes its files: in
# production, use a cache whose entries expire.
cache_resources:
  - label: pending
    file:
      directory: ${PENDING_DIR:./pending}
