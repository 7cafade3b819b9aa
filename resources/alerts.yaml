# Prometheus alert rules for the metrics in docs/metrics.md. Add this file to rule_files.
groups:
  - name: benthos-jms
    rules:
      - alert: JMSCannotConnect
        expr: increase(input_connection_failed[2m]) > 0 or increase(output_connection_failed[2m]) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.path }} cannot connect. Its log and `benthos-jms jms check` say why."

      - alert: JMSStalled
        expr: min_over_time(jms_window_messages[5m]) > 0 and increase(jms_committed_messages[5m]) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.path }} holds messages and commits none. The output is blocked or failing."

      - alert: JMSOutage
        expr: jms_outage == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "What {{ $labels.path }} delivers to is down. Its messages wait on the broker."

      - alert: JMSReconnectingOften
        expr: increase(jms_reconnects[15m]) > 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.path }} keeps losing its connection, and each loss repeats uncommitted messages."

      - alert: JMSCommitInDoubt
        expr: increase(jms_epochs{outcome="in_doubt"}[15m]) > 0 or increase(jms_batches_in_doubt[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The broker never answered a commit of {{ $labels.path }}. Expect duplicates."

      - alert: JMSSlowCommits
        expr: jms_commit_latency_ns{quantile="0.99"} > 2e9
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Commits of {{ $labels.path }} take over 2 s. Look at the broker's disk and flow control."

      - alert: JMSRetrying
        expr: increase(jms_retries[2m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The pipeline keeps rejecting messages of {{ $labels.path }}."

      - alert: JMSDeadLetters
        expr: increase(jms_dead_letters[15m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.path }} moved messages to its dead_letter. Their dead_letter_reason says why."

      - alert: JMSMessagesSetAside
        expr: increase(jms_set_aside[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.path }} has set messages aside, which stay on the broker. Its log names them."

      - alert: JMSRequestsTimingOut
        expr: increase(jms_requests_timed_out[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The service that {{ $labels.path }} calls does not answer in time."
