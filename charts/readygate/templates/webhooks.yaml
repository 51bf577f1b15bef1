{{- /* No `caBundle`: the injector writes it, and an upgrade would blank it. */ -}}
{{- $name := include "readygate.name" . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  {{- with .Values.webhook.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - name: policies.ready.io
    {{- include "readygate.hook" (list . "/apply-policies") | nindent 4 }}
    {{- include "readygate.onNewPods" (list . (dict "ready.io/policies" "enabled")) | nindent 4 }}
    reinvocationPolicy: IfNeeded
  - name: pods.ready.io
    {{- include "readygate.hook" (list . "/mutate-pods") | nindent 4 }}
    {{- include "readygate.onNewPods" (list . dict) | nindent 4 }}
    reinvocationPolicy: IfNeeded
    matchConditions:
      {{- /* A copy of a pod can keep its gate and lose its annotations. */}}
      - name: annotated-or-gated
        expression: >-
          {{ include "readygate.cel.annotated" "metadata" }}
          || {{ include "readygate.cel.mayHave" (list "spec.initContainers" "has(e.name) && e.name.matches('^readygate(-[0-9]+)?$')") }}
          || {{ include "readygate.cel.mayHave" (list "spec.schedulingGates" "has(e.name) && e.name == 'ready.io/dependencies'") }}
  {{- /* By a dry run that only this hook takes, the injector learns whether the API server can reach it. */}}
  - name: probe.ready.io
    {{- include "readygate.hook" (list . "/probe") | nindent 4 }}
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - apiGroups: [ready.io]
        apiVersions: [v1alpha1]
        resources: [readyrecords]
        operations: [CREATE]
        scope: Namespaced
    objectSelector:
      matchLabels:
        ready.io/probe: {{ .Release.Namespace | quote }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  {{- with .Values.webhook.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - name: mutations.ready.io
    {{- include "readygate.hook" (list . "/validate-pods") | nindent 4 }}
    {{- include "readygate.onNewPods" (list . dict) | nindent 4 }}
    objectSelector:
      matchLabels:
        ready.io/gated: "true"
    matchConditions:
      - name: refuses-if-missed
        expression: object.metadata.?annotations[?'ready.io/requires'].orValue('').matches('(?i)on-missed')
  - name: readypolicies.ready.io
    {{- include "readygate.hook" (list . "/validate-policies") | nindent 4 }}
    failurePolicy: {{ include "readygate.failurePolicy" . }}
    timeoutSeconds: {{ int .Values.webhook.timeoutSeconds }}
    rules:
      - apiGroups: [ready.io]
        apiVersions: [v1alpha1]
        resources: [readypolicies, clusterreadypolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
  {{- if .Values.webhook.validateWorkloads }}
  {{- /* No namespaceSelector: in an excluded namespace it warns that nothing will be gated. */}}
  - name: workloads.ready.io
    {{- include "readygate.hook" (list . "/validate-workloads") | nindent 4 }}
    failurePolicy: Ignore
    timeoutSeconds: 3
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: annotated
        expression: >-
          {{ include "readygate.cel.annotated" "metadata" }}
          || {{ include "readygate.cel.annotated" "spec.template.metadata" }}
          || {{ include "readygate.cel.annotated" "spec.jobTemplate.metadata" }}
          || {{ include "readygate.cel.annotated" "spec.jobTemplate.spec.template.metadata" }}
  {{- end }}
