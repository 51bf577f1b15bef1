apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: &gate
    ready.io/requires: |
      job:migrate
      service:db
    ready.io/timeout: 5m
spec:
  replicas: 2
  template:
    metadata:
      labels: {app: web}
      annotations: *gate
    spec:
      containers: [{name: web, image: web}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    metadata:
      annotations:
        ready.io/requires: service:db
        ready.io/timeout: "30"
    spec:
      containers: [{name: migrate, image: web}]
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec:
  selector: {app: db}
---
apiVersion: v1
kind: Pod
metadata:
  name: db
  labels: {app: db, ready.io/gated: "true"}
spec:
  containers: [{name: db, image: db}]
