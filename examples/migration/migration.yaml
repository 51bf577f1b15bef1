apiVersion: batch/v1
kind: Job
metadata:
  name: migrate-v42
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        app: migrate
      annotations:
        ready.io/requires: postgres://postgres:$(PGPASSWORD)@db role=primary
        ready.io/timeout: 10m
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: migrate
          image: postgres:18
          command:
            - psql
            - --username=postgres
            - --command=create table if not exists schema_migrations (version int); insert into schema_migrations values (42)
          env:
            - name: PGHOST
              value: db
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: db, key: password}
