apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: widget-system
rules:
  - apiGroups: [admissionregistration.k8s.io, apiextensions.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations, customresourcedefinitions]
    resourceNames: [widget-system, widgets.widgets.example.com]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: widget-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: widget-system}
subjects: [{kind: ServiceAccount, namespace: widget-system, name: operator}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: widget-system, name: operator}
rules:
  - apiGroups: [widgets.example.com]
    resources: [configs/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {namespace: widget-system, name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: operator}
subjects: [{kind: ServiceAccount, name: operator}]
