{{/*
A policy's binding, then the policy up to its rules. Takes the root, a suffix
for the name, and the account that the policy confines.
*/}}
{{- define "readygate.policy" -}}
{{- $root := index . 0 -}}
{{- $name := printf "%s-%s" (include "readygate.name" $root) (index . 1) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "readygate.labels" $root | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "readygate.labels" $root | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:{{ $root.Release.Namespace }}:{{ index . 2 }}'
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
