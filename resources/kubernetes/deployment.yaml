apiVersion: apps/v1
kind: Deployment
metadata:
  name: benthos-jms
spec:
  # The autoscaler owns `replicas`. Setting it here would undo its work at each apply.
  selector:
    matchLabels: { app.kubernetes.io/name: benthos-jms }
  template:
    metadata:
      labels: { app.kubernetes.io/name: benthos-jms }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "4195"
    spec:
      # This must exceed shutdown_timeout in config.yaml, so that the last commits can finish.
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: benthos-jms
          image: benthos-jms
          ports:
            - { name: http, containerPort: 4195 }
          env:
            - name: JMS_URL
              valueFrom: { secretKeyRef: { name: benthos-jms, key: url } }
            - name: JMS_USER
              valueFrom: { secretKeyRef: { name: benthos-jms, key: username } }
            - name: SQL_DSN
              valueFrom: { secretKeyRef: { name: benthos-jms, key: dsn } }
            # The file is read at each connect, so a new password needs no restart.
            - { name: JMS_PASSWORD_FILE, value: /run/secrets/benthos-jms/password }
          # /ready fails while the broker is down, which no restart would mend, so liveness asks /ping.
          livenessProbe:
            httpGet: { path: /ping, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /ready, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ ALL ] }
          volumeMounts:
            - { name: config, mountPath: /etc/benthos-jms, readOnly: true }
            - { name: password, mountPath: /run/secrets/benthos-jms, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - name: config
          configMap: { name: benthos-jms }
        - name: password
          secret:
            secretName: benthos-jms
            defaultMode: 0440
            items: [ { key: password, path: password } ]
        - name: tmp
          emptyDir: {}
