tests:
  - name: no item, one item and several all become a list
    input_batch:
      - content: <order id="006"><customer>Roe</customer></order>
      - content: |
          <?xml version="1.0" encoding="ISO-8859-1"?>
          <o:order xmlns:o="urn:example:orders" id="007">
            <o:customer>Müller &amp; Söhne</o:customer>
            <o:item><o:sku>pen</o:sku><o:quantity>2</o:quantity></o:item>
          </o:order>
      - content: |
          <order id="008">
            <customer>Doe</customer>
            <item><sku>pen</sku><quantity>1</quantity></item>
            <item><sku>ink</sku><quantity>3</quantity></item>
          </order>
    output_batches:
      - - json_equals: { id: "006", customer: Roe, items: [] }
        - json_equals: { id: "007", customer: Müller & Söhne, items: [ { sku: pen, quantity: 2 } ] }
        - json_equals: { id: "008", customer: Doe, items: [ { sku: pen, quantity: 1 }, { sku: ink, quantity: 3 } ] }

  - name: nil, CDATA and padding are read as their sender meant them
    input_batch:
      - content: |
          <order xmlns:i="http://www.w3.org/2001/XMLSchema-instance" id="010">
            <customer i:nil="true"/>
            <item><sku><![CDATA[A&B]]></sku><quantity> 2 </quantity></item>
          </order>
    output_batches:
      - - json_equals: { id: "010", customer: null, items: [ { sku: A&B, quantity: 2 } ] }

  - name: an order that is cut short fails
    input_batch:
      - content: <order id="009"><customer>Doe
    output_batches:
      - - bloblang: 'error().contains("the XML is cut short")'
