# A message whose mapping had failed was written as it came, since the buffer had already acknowledged it.
# error: Remove the buffer, or follow the processors with catch
input:
  jms_input: { urls: [ amqp://127.0.0.1:1 ], destination: orders }
buffer:
  memory: {}
pipeline:
  processors:
    - mapping: root = this.without("card")
output:
  stdout: {}
