{{- /* What RBAC cannot say about readygate's own objects. */ -}}
{{- if .Values.admissionPolicy.enabled -}}
{{- $name := include "readygate.name" . -}}
{{ include "readygate.policy" (list . "ca-bundle" $name) }}
  matchConstraints:
    {{- include "readygate.policyDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
        scope: Cluster
  variables:
    {{- range $age, $object := dict "new" "object" "old" "oldObject" }}
    - name: {{ $age }}Metadata
      expression: dyn({{ $object }}.metadata)
    - name: {{ $age }}Hooks
      expression: "has({{ $object }}.webhooks) ? dyn({{ $object }}.webhooks) : dyn([])"
    {{- end }}
  validations:
    - message: readygate may change only caBundle
      reason: Forbidden
      expression: >-
        {{ include "readygate.cel.sameExcept" (list "variables.newMetadata" "variables.oldMetadata" (printf "k in [%s]" (include "readygate.cel.bookkeeping" .))) }}
        && size(variables.newHooks) == size(variables.oldHooks)
        && variables.newHooks.all(now, variables.oldHooks.exists(was,
        {{ include "readygate.cel.sameExcept" (list "now" "was" "k == 'clientConfig'") }}
        && {{ include "readygate.cel.sameExcept" (list "now.clientConfig" "was.clientConfig" "k == 'caBundle'") }}))
---
{{ include "readygate.policy" (list . "create" $name) }}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ .Release.Namespace | quote }}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE]
        scope: Namespaced
  validations:
    {{- /* A Secret of another type could be a token for any account in the namespace. */}}
    - message: readygate may create only its own Lease and its own, opaque Secret
      reason: Forbidden
      expression: >-
        request.resource.resource == 'leases' ? object.metadata.name == '{{ $name }}'
        : object.metadata.name == '{{ include "readygate.secret" . }}' && dyn(object).type == 'Opaque'
---
{{ include "readygate.policy" (list . "records" $name) }}
  matchConstraints:
    {{- include "readygate.policyDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [ready.io]
        apiVersions: ["*"]
        resources: [readyrecords]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  validations:
    - message: readygate may write only records that go with their owner, and hold up no deletion
      reason: Forbidden
      expression: >-
        !has(dyn(object.metadata).finalizers) && has(dyn(object.metadata).ownerReferences) && size(dyn(object.metadata).ownerReferences) == 1
        && !has(dyn(object.metadata).ownerReferences[0].blockOwnerDeletion)
{{- end }}
