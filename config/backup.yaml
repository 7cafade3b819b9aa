# Moves a queue into a file, one JSON envelope a line, and exits, as `benthos-jms jms backup --drain` does.
# restore.yaml puts it back.
#
# The file output never flushes to disk, so each epoch runs sync(1) before it commits. Give each run
# a new file: a crash can leave half a line, whose message is then still on the queue.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${JMS_QUEUE:orders}
    mode: drain
    format: envelope

pipeline:
  threads: 1 # keeps the queue's order

output:
  broker:
    pattern: fan_out_sequential_fail_fast
    outputs:
      - file:
          path: ${BACKUP_FILE:orders.jsonl}
          codec: lines
      - processors:
          - mapping: root = if batch_index() == 0 { "" } else { deleted() }
          - label: flush
            command:
              name: sync
              # The directory too, which holds the name of a new file.
              args_mapping: |
                let file = "${BACKUP_FILE:orders.jsonl}"
                root = [ "--", $file, $file.filepath_split().index(0) + "." ]
        drop: {}
