{{- /*
What follows an uninstall. No hook comes before it, because one that failed would leave the webhooks in place with
nothing behind them.

Helm deletes an object that has a hook's name before it creates the hook, and deletes the hook afterwards. So these empty
Secrets remove the keys that the injector or cert-manager has stored, with no pod and no permission.
*/ -}}
{{- $name := include "readygate.name" . -}}
{{- $inUse := list (include "readygate.secret" .) -}}
{{- if and (eq .Values.tls.mode "cert-manager") (not .Values.tls.issuerRef.name) -}}
{{- $inUse = append $inUse (printf "%s-ca" $name) -}}
{{- end -}}
{{- range list "tls" "issued" "ca" }}
{{- $secret := printf "%s-%s" $name . }}
{{- $ofEarlierMode := eq "readygate" (dig "metadata" "labels" "app.kubernetes.io/name" "" (lookup "v1" "Secret" $.Release.Namespace $secret)) }}
{{- if or (has $secret $inUse) $ofEarlierMode }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $secret }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" $ | nindent 4 }}
  annotations:
    {{- include "readygate.afterUninstall" -2 | nindent 4 }}
{{- end }}
{{- end }}

{{- /* The Job tells the waiting pods. Its account exists only while it runs. */}}
{{- if .Values.verify.enabled }}
{{- $account := printf "%s-uninstall" $name }}
{{- $beforeJob := include "readygate.afterUninstall" -1 }}
{{- if .Values.admissionPolicy.enabled }}
---
{{ include "readygate.policyFor" (dict "root" . "suffix" "uninstall" "account" $account "annotations" $beforeJob) }}
{{- include "readygate.podWrites" . }}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  annotations:
    {{- $beforeJob | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $account }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  annotations:
    {{- $beforeJob | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $account }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  annotations:
    {{- $beforeJob | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $account }}
subjects:
  - kind: ServiceAccount
    name: {{ $account }}
    namespace: {{ .Release.Namespace | quote }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $account }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
  annotations:
    {{- include "readygate.postDelete" . | nindent 4 }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  backoffLimit: 0
  {{- /* An image that cannot be pulled is a common reason to uninstall. */}}
  activeDeadlineSeconds: 60
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        {{- include "readygate.labelsWith" (list . (dict "app.kubernetes.io/component" "uninstall" "sidecar.istio.io/inject" "false")) | nindent 8 }}
      annotations:
        linkerd.io/inject: disabled
    spec:
      serviceAccountName: {{ $account }}
      automountServiceAccountToken: true
      restartPolicy: Never
      {{- include "readygate.podSpec" . | nindent 6 }}
      containers:
        - name: uninstalled
          args:
            - uninstalled
            - --name={{ $name }}
          {{- include "readygate.container" . | nindent 10 }}
{{- end }}
