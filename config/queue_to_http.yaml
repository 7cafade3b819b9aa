# Posts each message to a web service. A message leaves the queue only after a 2xx answer, so an
# outage loses nothing. It may be posted again, with the same Idempotency-Key. A message that the
# service rejects moves to a dead-letter queue.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    batching: { count: 1 } # a failure repeats only the message that failed
    max_in_flight_messages: 64
    redelivery:
      dead_letter: ${DEAD_LETTER:orders.dead}
      # The service has judged the message itself, so sending it again cannot help.
      permanent_errors: [ 'response code \(4(00|09|10|13|15|22)\)' ]
      # The service is down, or a wrong login or URL fails every message. No message is to blame.
      outage_errors: [ 'response code \((401|403|404|408|429|5\d\d)\)', 'Post "' ]

pipeline:
  processors:
    - mapping: |
        # A replayed dead letter has a new id, and its first one in a property. A sender may leave out
        # the id. jms_key is then the same for a retry, but not after a restart.
        meta key = @replayed_message_id | @jms_message_id | @jms_key
        meta content_type = @jms_content_type | "application/json"

output:
  http_client:
    url: ${SERVICE_URL:http://localhost:8080/orders}
    verb: POST
    headers:
      Content-Type: ${! @content_type }
      Idempotency-Key: ${! @key }
    retries: 0 # the input retries, with backoff
    max_in_flight: 16
