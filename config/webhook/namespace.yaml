apiVersion: v1
kind: Namespace
metadata:
  name: readygate-system
  labels:
    app.kubernetes.io/name: readygate
    pod-security.kubernetes.io/enforce: restricted
