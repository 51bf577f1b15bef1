apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: backup-operator
rules:
  - apiGroups: [storage.example.com]
    resources: [backups]
    verbs: [get, list, watch, update]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: backup-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: backup-operator
subjects:
  - kind: ServiceAccount
    name: backup-operator
