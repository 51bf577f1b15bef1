{{- /* kubectl apply removes the whole list when a manifest drops its own schedulingGates, and ours with it. */ -}}
{{- if .Values.admissionPolicy.enabled -}}
{{- $limit := include "readygate.cel.limit" . -}}
{{ include "readygate.policyFor" (dict "root" . "suffix" "gate-removed") }}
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
    - name: someone-else-removes-it
      expression: >-
        has(oldObject.spec.schedulingGates) && size(oldObject.spec.schedulingGates) <= {{ $limit }}
        && request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:{{ include "readygate.name" . }}'
        && oldObject.spec.schedulingGates.exists(g, g.name == 'ready.io/dependencies')
        && !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'ready.io/dependencies')
  variables:
    - name: verdict
      expression: object.metadata.?annotations[?'ready.io/verdict'].orValue('')
    - name: released
      expression: variables.verdict.matches('(?i)^\\s*ready\\s*(\\n|$)')
    - name: removedByHand
      expression: >-
        dyn(request.options).?fieldManager.orValue('') in ['kubectl-patch', 'kubectl-edit']
        && size(object.spec.?schedulingGates.orValue([])) == size(oldObject.spec.schedulingGates) - 1
    {{- /* Ours goes last, so without this a controller that clears the whole list would be refused for ever. The init container checks what is left. */}}
    - name: requirementsHold
      expression: >-
        variables.verdict.matches('\n(ok|waiting) ') && !object.metadata.?annotations[?'ready.io/stable-for'].hasValue()
        && variables.verdict.split('\n', {{ $limit }}).all(line,
        !line.matches('^(waiting|failed|# and) ') || line.endsWith('[InPodCheck]') || line.endsWith('[NotScheduled]'))
  validations:
    - message: >-
        this would remove the scheduling gate ready.io/dependencies while the pod waits for its ready.io/requires.
        Remove your own gate by its name, or apply "schedulingGates: []". To start the pod now, run kubectl ready release
      reason: Forbidden
      expression: variables.released || variables.removedByHand || variables.requirementsHold
{{- end }}
