{{- $name := include "readygate.name" . -}}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labelsWith" (list . .Values.serviceMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "readygate.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $ours := printf "job=%q, namespace=%q" $name .Release.Namespace }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labelsWith" (list . .Values.alerts.labels) | nindent 4 }}
spec:
  groups:
    - name: readygate
      rules:
        - alert: ReadygateDown
          expr: absent(up{ {{- $ours -}} } == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No readygate replica answers, so annotated pods {{ if eq (include "readygate.failurePolicy" .) "Fail" }}cannot be created{{ else }}start without waiting{{ end }}.
        - alert: ReadygateNoLeader
          expr: max(readygate_leader{ {{- $ours -}} }) == 0
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No readygate replica runs the controller, so waiting pods are not released.
        - alert: ReadygateCertificateExpiring
          expr: min(readygate_certificate_expiry_timestamp_seconds{ {{- $ours -}} }) - time() < 3 * 86400
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The certificate of readygate's webhook expires within three days and has not been renewed.
        - alert: ReadygateSlowAdmission
          expr: histogram_quantile(0.99, sum by (le) (rate(readygate_admission_seconds_bucket{ {{- $ours -}} }[5m]))) > 0.1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: readygate takes over 100 ms to admit some pods; it may be short of CPU.
        - alert: ReadygateUngatedPods
          expr: max(readygate_ungated_pods{ {{- $ours -}} }) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Pods with ready.io/requires run without a gate; `kubectl ready doctor` lists them.
        - alert: ReadygatePodsWaiting
          expr: sum(readygate_waiting_pods{ {{- $ours -}} }) > 0
          for: {{ .Values.alerts.waitingFor }}
          labels: {severity: info}
          annotations:
            summary: Pods have been waiting for {{ .Values.alerts.waitingFor }}; `kubectl ready status -A` says why.
{{- end }}
