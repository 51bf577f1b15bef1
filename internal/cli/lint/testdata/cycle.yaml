apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      labels: {app: web}
      annotations:
        ready.io/requires: |
          configmap:settings
          job:migrate
    spec:
      containers: [{name: app}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, namespace: shop}
spec:
  template:
    metadata:
      annotations:
        ready.io/requires: svc:web
    spec:
      containers: [{name: app}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
