{{- /* No `caBundle`: the injector writes it, and an upgrade would blank it. */ -}}
{{- $name := include "readygate.name" . -}}
{{- $expressions := .Values.webhook.namespaceSelector.matchExpressions | default list -}}
{{- with include "readygate.excluded" . -}}
{{- $expressions = prepend $expressions (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (splitList "," .)) -}}
{{- end -}}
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
  - name: pods.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    timeoutSeconds: {{ int .Values.webhook.timeoutSeconds }}
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /mutate-pods
        port: 443
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    {{- if or $expressions .Values.webhook.namespaceSelector.matchLabels }}
    namespaceSelector:
      {{- with .Values.webhook.namespaceSelector.matchLabels }}
      matchLabels:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $expressions }}
      matchExpressions:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
    matchConditions:
      {{- /* A copy of a pod can keep its gate and lose its annotations. */}}
      - name: annotated-or-gated
        expression: >-
          {{ include "readygate.cel.annotated" "metadata" }}
          || {{ include "readygate.cel.mayHave" (list "spec.initContainers" "has(e.name) && e.name.matches('^readygate(-[0-9]+)?$')") }}
          || {{ include "readygate.cel.mayHave" (list "spec.schedulingGates" "has(e.name) && e.name == 'ready.io/dependencies'") }}
{{- if .Values.webhook.validateWorkloads }}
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
  {{- /* No namespaceSelector: in an excluded namespace it warns that nothing will be gated. */}}
  - name: workloads.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: 3
    clientConfig:
      service:
        name: {{ $name }}
        namespace: {{ .Release.Namespace | quote }}
        path: /validate-workloads
        port: 443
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
