apiVersion: v1
kind: ServiceAccount
metadata:
  name: backup-operator
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: backup-operator
spec:
  selector:
    matchLabels:
      app: backup-operator
  template:
    metadata:
      labels:
        app: backup-operator
      annotations:
        ready.io/requires: |
          crd:backups.storage.example.com/v1
          rbac:backup-operator can=list,watch:backups.storage.example.com can=create:jobs.batch
        ready.io/mode: scheduling
    spec:
      serviceAccountName: backup-operator
      containers:
        - name: operator
          image: registry.example.com/backup/operator:1
