# When the service failed, the joined output was given the batch again, and sent it twice.
# error: Leave retries to the input
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
output:
  retry:
    output:
      broker:
        pattern: fan_out_fail_fast
        outputs:
          - jms_output: { destination: invoices, transactions: join }
          - http_client: { url: http://127.0.0.1:1 }
