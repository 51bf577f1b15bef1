{{- /* A right within a namespace can cover its Namespace object, and some platforms let users create their own. */ -}}
{{- if .Values.admissionPolicy.enabled -}}
{{ include "readygate.policyFor" (dict "root" . "suffix" "labels") }}
  failurePolicy: Fail
  matchConstraints:
    {{- include "readygate.policyDefaults" . | nindent 4 }}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces, namespaces/status, namespaces/finalize]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    - name: sets-a-label
      expression: >-
        ['ready.io/public', 'ready.io/app-access'].exists(k, object.metadata.?labels[?k].hasValue()
        && (oldObject == null || oldObject.metadata.?labels[?k] != object.metadata.?labels[?k]))
  validations:
    - message: only someone who may change every namespace may set the labels ready.io/public and ready.io/app-access
      reason: Forbidden
      expression: "['patch', 'update'].exists(verb, authorizer.group('').resource('namespaces').check(verb).allowed())"
{{- end }}
