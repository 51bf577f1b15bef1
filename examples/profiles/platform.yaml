apiVersion: v1
kind: Namespace
metadata:
  name: platform
  labels:
    ready.io/public: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: readygate-releases
  namespace: platform
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: readygate-releases
subjects:
  - kind: ServiceAccount
    name: readygate
    namespace: readygate-system
---
apiVersion: ready.io/v1alpha1
kind: ClusterReadyPolicy
metadata:
  name: notebooks
spec:
  namespaceSelector:
    matchLabels:
      app.kubernetes.io/part-of: user-profile
  podSelector:
    matchExpressions:
      - key: notebook-name
        operator: Exists
  requires:
    - rbac:default-editor can=create:pods
    - helm:platform/queue
  timeout: 10m
