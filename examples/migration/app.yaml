apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app: shop
  template:
    metadata:
      labels:
        app: shop
      annotations:
        ready.io/requires: job:migrate-v42, service:db
    spec:
      automountServiceAccountToken: false
      containers:
        - name: shop
          image: registry.example.com/shop/web:42
          env:
            - name: PGHOST
              value: db
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
