# Apply with `kubectl apply -k resources/kubernetes`, once the secret exists: see docs/deploy.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - autoscaler.yaml # Leave this out if the cluster has no KEDA, or if order matters.

# The ConfigMap's name gets a hash of the file, so a change of config replaces the pods.
configMapGenerator:
  - name: benthos-jms
    files: [ config.yaml ]

images:
  - name: benthos-jms
    newName: benthos-jms # Put the image that you have pushed here.
    newTag: v1
