# One service of a routing slip. The property "slip" lists the queues still to visit, such as
# "price,ship". Each service does its work and forwards straight to the next in its own transaction.
# Run one for each queue: STEP_QUEUE=check, STEP_QUEUE=price, and so on.
input:
  jms_input:
    urls: [ "${JMS_URL:amqp://localhost:5672}" ]
    destination: ${STEP_QUEUE:check}

pipeline:
  processors:
    - try:
        - label: work
          mutation: root.visited = this.visited.or([]).append(@jms_destination.trim_prefix("queue://"))
        - label: advance
          mutation: |
            let hops = @slip.or("").split(",").map_each(hop -> hop.trim()).filter(hop -> hop != "")
            meta next_hop = $hops.index(0).catch("${DONE_QUEUE:done}")
            meta slip = if $hops.length() > 1 { $hops.slice(1).join(",") } else { deleted() }

output:
  jms_output:
    destination: ${! @next_hop }
    transactions: join
    metadata:
      exclude_prefixes: [ next_hop ]
