{{- if .Values.admissionPolicy.enabled -}}
{{ include "readygate.policy" (list . "pods" (include "readygate.name" .)) }}
{{- include "readygate.podWrites" . }}
{{- end }}

{{- /* The rules, which also confine the Job that runs after an uninstall. */}}
{{- define "readygate.podWrites" }}
  matchConstraints:
    {{- include "readygate.policyDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [UPDATE]
        scope: Namespaced
  variables:
    {{- range $age, $pod := dict "new" "object" "old" "oldObject" }}
    - name: {{ $age }}Metadata
      expression: dyn({{ $pod }}.metadata)
    - name: {{ $age }}Spec
      expression: dyn({{ $pod }}.spec)
    - name: {{ $age }}Status
      expression: dyn({{ $pod }}.status)
    - name: {{ $age }}Labels
      expression: "has({{ $pod }}.metadata.labels) ? {{ $pod }}.metadata.labels : {}"
    - name: {{ $age }}Annotations
      expression: "has({{ $pod }}.metadata.annotations) ? {{ $pod }}.metadata.annotations : {}"
    - name: {{ $age }}Gates
      expression: "has({{ $pod }}.spec.schedulingGates) ? {{ $pod }}.spec.schedulingGates : []"
    - name: {{ $age }}OtherConditions
      expression: "has({{ $pod }}.status.conditions) ? {{ $pod }}.status.conditions.filter(c, !has(c.type) || c.type != 'ready.io/DependenciesReady') : []"
    {{- end }}
    - name: failsHeldPod
      expression: >-
        has(object.status.phase) && object.status.phase == 'Failed' && size(variables.oldGates) <= {{ include "readygate.cel.limit" . }}
        && variables.oldGates.exists(g, g.name == 'ready.io/dependencies')
    {{- /* A policy sees what other webhooks have added to a request, and cannot tell it from the request. */}}
    - name: lifts
      expression: size(variables.newGates) < size(variables.oldGates)
  validations:
    - message: readygate may change no metadata of a pod but its own annotations and label
      reason: Forbidden
      expression: >-
        {{ include "readygate.cel.sameExcept" (list "variables.newMetadata" "variables.oldMetadata" (printf "k in ['labels', 'annotations', %s]" (include "readygate.cel.bookkeeping" .))) }}
    - message: readygate may change only ready.io/ annotations, and only on a pod with at most {{ include "readygate.cel.limit" . }} annotations
      reason: Forbidden
      expression: >-
        variables.lifts || {{ include "readygate.cel.sameExcept" (list "variables.newAnnotations" "variables.oldAnnotations" "k.startsWith('ready.io/')") }}
    - message: readygate may change only the label ready.io/gated
      reason: Forbidden
      expression: >-
        variables.lifts || {{ include "readygate.cel.sameExcept" (list "variables.newLabels" "variables.oldLabels" "k == 'ready.io/gated'") }}
    - message: readygate may change nothing in a pod's spec but its scheduling gate
      reason: Forbidden
      expression: >-
        {{ include "readygate.cel.sameExcept" (list "variables.newSpec" "variables.oldSpec" "k == 'schedulingGates'") }}
    - message: readygate may lift only the scheduling gate ready.io/dependencies
      reason: Forbidden
      expression: >-
        variables.newGates == variables.oldGates || (size(variables.oldGates) <= {{ include "readygate.cel.limit" . }}
        && variables.newGates == variables.oldGates.filter(g, g.name != 'ready.io/dependencies'))
    - message: readygate may change only the condition ready.io/DependenciesReady
      reason: Forbidden
      expression: >-
        variables.newOtherConditions.all(c, c in variables.oldOtherConditions)
        && variables.oldOtherConditions.all(c, c in variables.newOtherConditions)
    - message: readygate may change a pod's status only to set its condition, or to fail a pod that its scheduling gate holds
      reason: Forbidden
      expression: >-
        {{ include "readygate.cel.sameExcept" (list "variables.newStatus" "variables.oldStatus" "k == 'conditions' || (k in ['phase', 'reason', 'message'] && variables.failsHeldPod)") }}
{{- end }}
