{{- if .Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "readygate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "readygate.selector" . | nindent 6 }}
{{- end }}
{{- if and .Values.priorityClass.create (not .Values.priorityClass.name) }}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "readygate.name" . }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
value: 1000000000
description: For readygate's injector, which must find a node before the pods that wait for it.
{{- end }}
