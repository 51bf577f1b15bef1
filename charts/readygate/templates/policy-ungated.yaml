{{- /*
A webhook is reinvoked only once, so a later one can undo what ours did, or annotate a pod that ours has passed over.
The policy fails open, since it would otherwise refuse pods that have nothing to do with readygate. Its parameter is
the webhook configuration, so that it gives way when an administrator deletes that or makes it fail open.
*/ -}}
{{- if .Values.admissionPolicy.enabled -}}
{{- $limit := include "readygate.cel.limit" . -}}
{{- $paramRef := dict "name" (include "readygate.name" .) "parameterNotFoundAction" "Allow" -}}
{{ include "readygate.policyFor" (dict "root" . "suffix" "ungated" "paramRef" $paramRef) }}
  failurePolicy: Ignore
  paramKind:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      {{- include "readygate.gatedNamespaces" (list . dict) | nindent 6 }}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  matchConditions:
    - name: annotated
      expression: >-
        has(object.metadata.annotations) && 'ready.io/requires' in object.metadata.annotations
        && !('kubernetes.io/config.mirror' in object.metadata.annotations)
    - name: small-enough-to-search
      expression: >-
        [dyn(object.spec.?schedulingGates.orValue([])), dyn(object.spec.?volumes.orValue([])), dyn(object.spec.?initContainers.orValue([])), dyn(object.spec.containers)]
        .all(list, size(list) <= {{ $limit }})
        && (object.spec.?initContainers.orValue([]) + object.spec.containers).all(c, size(c.?volumeMounts.orValue([])) <= {{ $limit }})
  variables:
    - name: labelled
      expression: object.metadata.?labels[?'ready.io/gated'].hasValue()
    - name: inits
      expression: object.spec.?initContainers.orValue([])
    - name: gates
      expression: variables.inits.filter(c, c.name.startsWith('readygate') && c.?volumeMounts.orValue([]).exists(m, m.mountPath == '/readygate'))
    - name: held
      expression: size(variables.gates) > 0 || object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'ready.io/dependencies')
    {{- /* Our webhook leaves no volume of its own unmounted. */}}
    - name: lostGate
      expression: >-
        size(variables.gates) == 0 && object.spec.?volumes.orValue([]).exists(v, v.name.matches('^readygate(-[0-9]+)?$') && has(v.downwardAPI)
        && !(variables.inits + object.spec.containers).exists(c, c.?volumeMounts.orValue([]).exists(m, m.name == v.name)))
    - name: lostCommands
      expression: >-
        variables.gates.exists(c, '--hand-over' in c.?args.orValue([])) && !variables.inits.exists(c, c.name.startsWith('readygate-exec'))
  validations:
    {{- /* Under Ignore, such a pod may also be one that was created during an outage. */}}
    - message: >-
        another webhook added ready.io/requires after readygate's had been called, so the pod would start without waiting.
        Give that webhook's configuration a name that sorts before {{ include "readygate.name" . }}, or use a ReadyPolicy
      reason: Forbidden
      expression: variables.labelled || variables.held || !params.webhooks.exists(w, w.name == 'pods.ready.io' && w.failurePolicy == 'Fail')
    - message: >-
        another webhook removed the label ready.io/gated, so the pod would never be released.
        Have that webhook add to the pod's labels and not replace them
      reason: Forbidden
      expression: variables.labelled || !variables.held
    - message: >-
        another webhook removed readygate's init container or scheduling gate, so the pod would start without waiting.
        Have that webhook add to the list and not replace it, or give its configuration a name that sorts before {{ include "readygate.name" . }}
      reason: Forbidden
      expression: "!variables.labelled || variables.held && !variables.lostGate && !variables.lostCommands"
{{- end }}
