{{- /* GKE's Autopilot refuses a Role in kube-system. An upgrade with --reuse-values from a release that had no such value brings none. */}}
{{- if and (dig "countAPIServers" true .Values.AsMap) (not (contains "-gke." .Capabilities.KubeVersion.Version)) }}
{{- $name := include "readygate.name" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-apiservers
  namespace: kube-system
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-apiservers
  namespace: kube-system
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}-apiservers
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
