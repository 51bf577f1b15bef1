{{- /* A write to a status can change the object's metadata too. */ -}}
{{- if .Values.admissionPolicy.enabled -}}
{{ include "readygate.policy" (list . "workloads" (include "readygate.name" .)) }}
  matchConstraints:
    {{- include "readygate.policyDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [replicasets/status, statefulsets/status, daemonsets/status]
        operations: [UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs/status]
        operations: [UPDATE]
        scope: Namespaced
  variables:
    {{- range $age, $object := dict "new" "object" "old" "oldObject" }}
    - name: {{ $age }}Metadata
      expression: dyn({{ $object }}.metadata)
    - name: {{ $age }}Annotations
      expression: "has({{ $object }}.metadata.annotations) ? {{ $object }}.metadata.annotations : {}"
    {{- end }}
  validations:
    - message: readygate may change only the annotation ready.io/retry of a workload
      reason: Forbidden
      expression: >-
        object.status == oldObject.status
        && {{ include "readygate.cel.sameExcept" (list "variables.newMetadata" "variables.oldMetadata" (printf "k in ['annotations', %s]" (include "readygate.cel.bookkeeping" .))) }}
        && {{ include "readygate.cel.sameExcept" (list "variables.newAnnotations" "variables.oldAnnotations" "k == 'ready.io/retry'") }}
{{- end }}
