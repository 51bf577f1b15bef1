apiVersion: v1
kind: ServiceAccount
metadata:
  name: smoke
  namespace: ci
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: smoke
  namespace: ci
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: edit
subjects:
  - kind: ServiceAccount
    name: smoke
---
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke
  namespace: ci
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app: smoke
      annotations:
        ready.io/requires: |
          webhook:labeller.example.com
          rbac:smoke can=create:configmaps
        ready.io/timeout: 3m
    spec:
      restartPolicy: Never
      serviceAccountName: smoke
      containers:
        - name: smoke
          image: registry.example.com/labeller/smoke:1
