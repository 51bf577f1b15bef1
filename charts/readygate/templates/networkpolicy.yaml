{{- /* An upgrade with --reuse-values from a release that had no such values brings none. */}}
{{- $policy := .Values.networkPolicy | default dict -}}
{{- if $policy.enabled -}}
{{- $own := omit (include "readygate.selector" . | fromYaml) "app.kubernetes.io/component" -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "readygate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  {{- /* Helm's hooks are among these pods, and need the API server too. */}}
  podSelector:
    matchLabels:
      {{- toYaml $own | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: {{ int .Values.ports.webhook }}
      {{- with $policy.webhookFrom }}
      {{- /* The injector calls its own replicas when a pod waits for readygate's webhook. */}}
      from:
        {{- append . (dict "podSelector" (dict "matchLabels" $own)) | toYaml | nindent 8 }}
      {{- end }}
    - ports:
        - port: {{ int .Values.ports.http }}
      {{- with $policy.metricsFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- $policy.egress | default (list dict) | toYaml | nindent 4 }}
{{- end }}
