apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations:
    ready.io/requires: service:db
spec:
  template:
    spec:
      containers:
        - name: web
---
apiVersion: v1
kind: Pod
metadata:
  name: typo
  annotations:
    ready.io/requires: crd:widgets.example.com, servcie:db
spec:
  containers:
    - name: app
