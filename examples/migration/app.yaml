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
        ready.io/requires: |
          postgres://postgres:$(PGPASSWORD)@db query="select max(version) >= 42 from schema_migrations"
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
