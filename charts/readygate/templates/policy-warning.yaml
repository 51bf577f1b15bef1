{{- /* kubectl apply removes the whole list when a manifest drops its own schedulingGates, and ours with it. */ -}}
{{- if .Values.admissionPolicy.enabled -}}
{{- $name := printf "%s-gate-removed" (include "readygate.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [Warn]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchLabels:
        ready.io/gated: "true"
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
        scope: Namespaced
  matchConditions:
    - name: someone-else
      expression: has(oldObject.spec.schedulingGates) && request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "readygate.name" . }}'
  validations:
    - message: this also removes the scheduling gate ready.io/dependencies, so the pod is scheduled although ready.io/requires may not hold
      expression: >-
        !oldObject.spec.schedulingGates.exists(g, g.name == 'ready.io/dependencies')
        || object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'ready.io/dependencies')
        || object.metadata.?annotations[?'ready.io/verdict'].orValue('').startsWith('ready')
{{- end }}
