# The value was not escaped, so a lake read the region APAC/Japan as APAC.
# error: write the name and the slashes outside it
input:
  generate: { count: 1, mapping: root = deleted() }
output:
  s3_output:
    endpoint: https://s3.eu-west-1.amazonaws.com
    bucket: lake
    path: ${! "region=" + this.region }/
    credentials: { id: unused, secret: unused }
