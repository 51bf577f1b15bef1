{{/*
A policy's binding, then the policy up to its rules. Takes a dict of root and suffix, for the name, and optionally
of account, which the policy confines, paramRef, and annotations as text.
*/}}
{{- define "readygate.policyFor" -}}
{{- $name := printf "%s-%s" (include "readygate.name" .root) .suffix -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  {{- include "readygate.policyMetadata" . }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
  {{- with .paramRef }}
  paramRef:
    {{- toYaml . | nindent 4 }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  {{- include "readygate.policyMetadata" . }}
spec:
  {{- if .account }}
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:{{ .root.Release.Namespace }}:{{ .account }}'
  {{- end }}
{{- end }}

{{- define "readygate.policyMetadata" }}
  labels:
    {{- include "readygate.labels" .root | nindent 4 }}
  {{- with .annotations }}
  annotations:
    {{- . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* readygate.policyFor an account. Takes the root, the suffix and the account. */}}
{{- define "readygate.policy" -}}
{{ include "readygate.policyFor" (dict "root" (index . 0) "suffix" (index . 1) "account" (index . 2)) }}
{{- end }}

{{/*
matchConstraints is atomic to server-side apply, so its defaults are spelled
out: otherwise every apply would count as a change.
*/}}
{{- define "readygate.policyDefaults" -}}
matchPolicy: Equivalent
namespaceSelector: {}
objectSelector: {}
{{- end }}
