{{/* Short enough for every suffix to fit in 63 characters. */}}
{{- define "readygate.name" -}}
{{- $derived := ternary .Release.Name (printf "%s-readygate" .Release.Name) (contains "readygate" .Release.Name) -}}
{{- .Values.fullnameOverride | default $derived | replace "." "-" | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{- define "readygate.labels" -}}
{{- $own := dict
  "app.kubernetes.io/name" "readygate"
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/version" .Chart.AppVersion
  "app.kubernetes.io/managed-by" .Release.Service
  "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_") -}}
{{- merge $own (.Values.commonLabels | default dict) | toYaml -}}
{{- end }}

{{/* Takes the root and more labels, which cannot replace the chart's own. */}}
{{- define "readygate.labelsWith" -}}
{{- merge (include "readygate.labels" (first .) | fromYaml) (last . | default dict) | toYaml -}}
{{- end }}

{{- define "readygate.selector" -}}
app.kubernetes.io/name: readygate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: injector
{{- end }}

{{/* A whole number in a values file arrives as a float, which would print as 1e+06. */}}
{{- define "readygate.text" -}}
{{- if kindIs "float64" . }}{{ int64 . }}{{ else }}{{ . }}{{ end -}}
{{- end }}

{{/* Takes the root and "injector", "gate" or "protocols". An upgrade with --reuse-values may bring no values for the last. */}}
{{- define "readygate.image" -}}
{{- $root := first . -}}
{{- $all := $root.Values.image -}}
{{- $one := get $all (last .) | default dict -}}
{{- with $all.registry }}{{ trimSuffix "/" . }}/{{ end -}}
{{ $one.repository | default (printf "%s-protocols" $all.gate.repository) }}:{{ include "readygate.text" ($all.tag | default $root.Chart.AppVersion) -}}
{{- with $one.digest }}@{{ . }}{{ end -}}
{{- end }}

{{/* Each mode has its own Secret, so that old and new replicas do not fight over one when the mode changes. */}}
{{- define "readygate.secret" -}}
{{ include "readygate.name" . }}-{{ ternary "tls" "issued" (eq .Values.tls.mode "self-managed") }}
{{- end }}

{{/* Separated by commas. */}}
{{- define "readygate.excluded" -}}
{{- $own := ternary (list .Release.Namespace) (list) (.Values.webhook.excludeOwnNamespace | default false) -}}
{{- concat $own (.Values.webhook.excludedNamespaces | default list) | uniq | join "," -}}
{{- end }}

{{- define "readygate.verifyNamespace" -}}
{{- $excluded := include "readygate.excluded" . | splitList "," -}}
{{- $namespace := .Values.verify.namespace | default (ternary "kube-public" "default" (has "default" $excluded)) -}}
{{- if has $namespace $excluded -}}
{{- fail (printf "the install check would run in namespace %s, which is excluded; set verify.namespace to one that is not, or verify.enabled to false" $namespace) -}}
{{- end -}}
{{- $namespace -}}
{{- end }}

{{/* What all of readygate's own pods share. No runAsUser: the image has a numeric one, and OpenShift assigns its own. */}}
{{- define "readygate.podSpec" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.image.injector.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "readygate.container" -}}
image: {{ include "readygate.image" (list . "injector") | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "readygate.verifyPod" -}}
serviceAccountName: {{ include "readygate.name" . }}-verify
automountServiceAccountToken: true
restartPolicy: Never
{{ include "readygate.podSpec" . }}
containers:
  - name: verify
    args:
      - verify
      - --namespace={{ include "readygate.verifyNamespace" . }}
      - --image={{ include "readygate.image" (list . "gate") }}
      - --timeout={{ int .Values.verify.timeoutSeconds }}s
    {{- include "readygate.container" . | nindent 4 }}
{{- end }}

{{- /* The built-in cluster's registry holds no chart, nor does that of a release that had no such value. */}}
{{- define "readygate.chart" -}}
{{- if .Values.chart }}
{{- .Values.chart }}
{{- else if and (hasKey .Values "chart") .Values.image.registry (ne .Values.image.registry "local.test") }}
{{- printf "oci://%s/readygate/charts/readygate --version %s" (trimSuffix "/" .Values.image.registry) .Chart.Version }}
{{- end }}
{{- end }}

{{/* What all our hooks have in common. Takes the root and the path. */}}
{{- define "readygate.hook" -}}
{{- $root := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: None
clientConfig:
  service:
    name: {{ include "readygate.name" $root }}
    namespace: {{ $root.Release.Namespace | quote }}
    path: {{ index . 1 }}
    port: 443
{{- end }}

{{/* An upgrade with --reuse-values from a release that had no such value brings none. */}}
{{- define "readygate.failurePolicy" -}}
{{ .Values.webhook.failurePolicy | default "Fail" }}
{{- end }}

{{/* The selector of the namespaces that are gated. Takes the root, and more labels for those. */}}
{{- define "readygate.gatedNamespaces" -}}
{{- $root := index . 0 -}}
{{- $selector := $root.Values.webhook.namespaceSelector -}}
{{- $expressions := $selector.matchExpressions | default list -}}
{{- with include "readygate.excluded" $root -}}
{{- $expressions = prepend $expressions (dict "key" "kubernetes.io/metadata.name" "operator" "NotIn" "values" (splitList "," .)) -}}
{{- end -}}
{{- $result := dict -}}
{{- with merge (index . 1) ($selector.matchLabels | default dict) }}{{ $_ := set $result "matchLabels" . }}{{ end -}}
{{- with $expressions }}{{ $_ := set $result "matchExpressions" . }}{{ end -}}
{{- toYaml $result -}}
{{- end }}

{{/* A hook on new pods in the namespaces that are gated. Takes what readygate.gatedNamespaces does. */}}
{{- define "readygate.onNewPods" -}}
{{- $root := index . 0 -}}
failurePolicy: {{ include "readygate.failurePolicy" $root }}
timeoutSeconds: {{ int $root.Values.webhook.timeoutSeconds }}
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods]
    operations: [CREATE]
    scope: Namespaced
{{- with include "readygate.gatedNamespaces" . | fromYaml }}
namespaceSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
The event that follows an uninstall. Helm ignores its case, and Argo CD passes over a hook that is not in lower case.
If Argo CD ran these hooks, it could never finish deleting the Application: it fails on one that already exists, as
the Secret does, and it tries to create each cluster-scoped one twice.
*/}}
{{- define "readygate.postDelete" -}}
helm.sh/hook: Post-Delete
{{- end }}

{{/* The annotations of a hook that exists only during an uninstall. Takes its weight. */}}
{{- define "readygate.afterUninstall" -}}
{{ include "readygate.postDelete" . }}
helm.sh/hook-weight: {{ quote . }}
helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
{{- end }}
