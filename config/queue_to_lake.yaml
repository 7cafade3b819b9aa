# Writes orders to S3 as Parquet, in a directory for each day. A crash can repeat an order; message_id tells the copies.
# The key is in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${ORDERS:orders}
    mode: ${MODE:stream}
    # Each batch becomes a file. Its orders stay on the broker until that file is stored.
    batching:
      count: ${ORDERS_PER_FILE:20000}
      byte_size: 8388608
      period: 30s
    redelivery:
      dead_letter: ${DEAD_ORDERS:orders.dead} # takes any order that does not fit the schema

pipeline:
  processors:
    - mapping: |
        root = this
        root.sent_at = (@jms_timestamp / 1000).ts_round("1ms".parse_duration()).ts_tz("UTC")
        meta day = root.sent_at.ts_format("2006-01-02")

output:
  s3_output:
    endpoint: ${S3_ENDPOINT:http://localhost:9000}
    bucket: ${BUCKET:lake}
    path: ${DIRECTORY:orders}/day=${! @day }/
    format: parquet
    schema:
      - { name: id, type: INT64 }
      - { name: quantity, type: INT32 }
      - { name: price, type: DECIMAL, precision: 12, scale: 2 }
      - { name: note, type: UTF8, optional: true }
      - name: lines
        type: LIST
        optional: true
        element:
          type: STRUCT
          fields:
            - { name: sku, type: UTF8 }
            - { name: quantity, type: INT32 }
      - { name: sent_at, type: TIMESTAMP, unit: millis }
    id_column: message_id
