apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-v42
spec:
  backoffLimit: 2
  template:
    metadata:
      labels:
        app: migrate
      annotations:
        ready.io/requires: |
          service:db
          tcp:db:5432    # from inside the pod, so DNS and the route work too
        ready.io/timeout: 10m
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: migrate
          image: registry.example.com/shop/migrate:42
          env:
            - name: PGHOST
              value: db
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
