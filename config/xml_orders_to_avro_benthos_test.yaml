tests:
  - name: the encoder gets a list of items, and every digit of a price
    mocks:
      to_avro: { noop: {} } # The test then needs no registry.
    input_batch:
      - content: |
          <order id="007">
            <customer>Roe</customer>
            <placed>2026-03-05T10:00:00+01:00</placed>
            <item><sku>pen</sku><quantity>2</quantity><price>19.90</price></item>
          </order>
      - content: <order id="008"><placed>2026-03-05T09:00:00Z</placed></order>
    output_batches:
      - - json_equals:
            id: "007"
            customer: Roe
            placed: "2026-03-05T10:00:00+01:00"
            items: [ { sku: pen, quantity: "2", price: "19.90" } ]
          metadata_equals: { order_id: "007" }
        - json_equals: { id: "008", customer: null, placed: "2026-03-05T09:00:00Z", items: [] }
