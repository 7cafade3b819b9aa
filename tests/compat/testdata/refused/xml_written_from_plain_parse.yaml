# The document was written with its elements in alphabetical order, and without its namespaces.
# error: use parse_xml(preserve_namespaces: true)
input:
  stdin: {}
pipeline:
  processors:
    - mapping: root = content().parse_xml()
    - mutation: root.order.status = "paid"
    - mapping: root = this.format_xml()
output:
  stdout: {}
