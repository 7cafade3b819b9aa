# The requests for a bucket with a dot went to a host other than this one, which a firewall might not allow.
# error: give the endpoint of the bucket's region
input:
  generate: { count: 1, mapping: root = deleted() }
output:
  s3_output:
    endpoint: https://s3.amazonaws.com
    bucket: my.lake
    credentials: { id: unused, secret: unused }
