{{- if .Values.verify.enabled -}}
{{- $name := printf "%s-verify" (include "readygate.name" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ include "readygate.verifyNamespace" . | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ include "readygate.verifyNamespace" . | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ $name }}
    namespace: {{ .Release.Namespace | quote }}
{{- if .Values.admissionPolicy.enabled }}
---
{{ include "readygate.policy" (list . "verify" $name) }}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: {{ include "readygate.verifyNamespace" . | quote }}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  validations:
    - message: readygate's install check may create pods only as a dry run
      reason: Forbidden
      expression: has(request.dryRun) && request.dryRun
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  {{- /* An eviction is not a failed check. */}}
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        {{- include "readygate.labelsWith" (list . (dict "app.kubernetes.io/component" "verify" "sidecar.istio.io/inject" "false")) | nindent 8 }}
      annotations:
        linkerd.io/inject: disabled
    spec:
      {{- include "readygate.verifyPod" . | nindent 6 }}
{{- /* The webhook leaves this namespace out, so the pod brings its own gate: the kubelet must run it, and the controller release it. */}}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "readygate.name" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labelsWith" (list . (dict "app.kubernetes.io/component" "verify" "sidecar.istio.io/inject" "false" "ready.io/gated" "true")) | nindent 4 }}
  annotations:
    ready.io/requires: service:{{ include "readygate.name" . }}
    helm.sh/hook: test
    {{- /* Kept after success, for `helm test --logs`. */}}
    helm.sh/hook-delete-policy: before-hook-creation
    linkerd.io/inject: disabled
spec:
  {{- omit (include "readygate.verifyPod" . | fromYaml) "imagePullSecrets" | toYaml | nindent 2 }}
  {{- with concat (.Values.image.injector.pullSecrets | default list) (.Values.image.gate.pullSecrets | default list) | uniq }}
  imagePullSecrets:
    {{- range . }}
    - name: {{ quote . }}
    {{- end }}
  {{- end }}
  activeDeadlineSeconds: {{ add (int .Values.verify.timeoutSeconds) 30 }}
  initContainers:
    - name: readygate
      {{- omit (include "readygate.container" . | fromYaml) "image" "terminationMessagePolicy" | toYaml | nindent 6 }}
      image: {{ include "readygate.image" (list . "gate") | quote }}
      volumeMounts:
        - {name: readygate, mountPath: /readygate, readOnly: true}
  volumes:
    - name: readygate
      downwardAPI:
        items:
          - path: verdict
            fieldRef:
              fieldPath: metadata.annotations['ready.io/verdict']
{{- end }}
