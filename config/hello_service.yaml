# A service that answers each name with a greeting. The request is consumed and the reply is sent in
# one transaction, so a request that fails stays on its queue and nothing is sent.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${REQUEST_QUEUE:hello}

pipeline:
  processors:
    - mapping: |
        let name = content().string().trim()
        root = if $name == "" { throw("the request names nobody") } else { "Hello, " + $name + "!" }

output:
  jms_output:
    reply: true
    transactions: join
