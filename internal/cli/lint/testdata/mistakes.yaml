apiVersion: apps/v1
kind: Deployment
metadata:
  name: outside
  annotations:
    ready.io/requires: service:db
spec:
  template:
    metadata:
      labels:
        ready.io/mode: scheduling
      ready.io/timeout: 5m
    spec:
      containers: [{name: app}]
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: values
    annotations:
      ready.io/requires: rbac:editor
      ready.io/requires: rbac:editor, crd:poddefaults
      ready.io/timeout: 30
      ready.io/mode: scheduling
  spec:
    nodeName: one
- apiVersion: v1
  kind: Pod
  metadata:
    name: list
    annotations:
      ready.io/requires:
      - service:db
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  jobTemplate:
    metadata:
      annotations:
        ready.io/requires: service:db
    spec:
      template:
        spec:
          containers: [{name: app}]
---
apiVersion: kubeflow.org/v1
kind: TFJob
metadata: {name: train}
spec:
  tfReplicaSpecs:
    Worker:
      template:
        metadata:
          annotations:
            ready.io/requires: |
              service:db
              rbac:editor  servcie:cache
        spec:
          containers: [{name: app}]
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main}
spec:
  podMetadata:
    annotations:
      ready.io/require: service:db
---
apiVersion: v1
kind: Pod
metadata:
  name: windows
  annotations:
    ready.io/requires: tcp:db:5432
spec:
  nodeSelector: {kubernetes.io/os: windows}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  annotations:
    ready.io/requires: service:db
