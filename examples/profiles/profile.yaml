apiVersion: v1
kind: Namespace
metadata:
  name: alice
  labels:
    app.kubernetes.io/part-of: user-profile
    ready.io/policies: enabled
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default-editor
  namespace: alice
