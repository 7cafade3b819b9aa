# format_xml wrote no declaration. It now keeps that of a parsed document, and two are not well formed.
# error: puts an XML declaration in front of a parsed document
input:
  stdin: {}
pipeline:
  processors:
    - mapping: |
        root = content().parse_xml(preserve_namespaces: true)
        root.order.status = "paid"
        root = "<?xml version=\"1.0\"?>" + root.format_xml().string()
output:
  stdout: {}
