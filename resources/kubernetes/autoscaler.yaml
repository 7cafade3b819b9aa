# KEDA runs one replica for each `threshold` messages on the queue.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: benthos-jms
spec:
  scaleTargetRef:
    name: benthos-jms
  # The replicas themselves report the backlog, so with none there would be nothing to scale up on.
  minReplicaCount: 1
  maxReplicaCount: 8
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        # Every replica reports the whole queue's depth. A sum would grow with each replica that it added.
        # A replica that cannot ask the broker reports -1.
        # If another deployment uses the same label, add the namespace to this query.
        query: max(jms_queue_depth{label="orders"} >= 0)
        threshold: "1000"
        # With no reading, hold the number of replicas. KEDA would otherwise take that for an empty queue.
        ignoreNullValues: "false"
