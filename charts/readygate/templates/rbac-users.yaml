{{- /* Whoever may change a namespace's workloads may gate them too, and have them wait again. */ -}}
{{- $name := include "readygate.name" . -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-read-policies
  labels:
    {{- include "readygate.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 4 }}
rules:
  - apiGroups: [ready.io]
    resources: [readypolicies, readyrecords]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit-policies
  labels:
    {{- include "readygate.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-edit" "true")) | nindent 4 }}
rules:
  - apiGroups: [ready.io]
    resources: [readypolicies]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [ready.io]
    resources: [readyrecords]
    verbs: [delete, deletecollection]
