# Posts each message to a web service. A message leaves the queue only after a 2xx answer, so an
# outage loses nothing. It may be posted again, with the same Idempotency-Key.
http:
  address: ${HTTP_ADDRESS:127.0.0.1:4195}

input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    batching: { count: 1 } # a failure repeats only the message that failed
    max_in_flight_messages: 64

pipeline:
  processors:
    - mapping: |
        # A sender may leave out the id. jms_key is then the same for a retry, but not after a restart.
        meta key = @jms_message_id | @jms_key
        meta content_type = @jms_content_type | "application/json"

output:
  reject_errored:
    http_client:
      url: ${SERVICE_URL:http://localhost:8080/orders}
      verb: POST
      headers:
        Content-Type: ${! @content_type }
        Idempotency-Key: ${! @key }
      retries: 0 # the input retries, with backoff
      max_in_flight: 16
