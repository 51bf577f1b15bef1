{{- /* No cainjector annotation: it would replace the CA in caBundle with no overlap. */ -}}
{{- if eq .Values.tls.mode "cert-manager" -}}
{{- $name := include "readygate.name" . -}}
{{- $issuer := .Values.tls.issuerRef -}}
{{- if not $issuer.name -}}
{{- $issuer = dict "name" $name "kind" "Issuer" "group" "cert-manager.io" -}}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-self-signed
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  isCA: true
  commonName: readygate-ca
  duration: 87600h0m0s
  secretName: {{ $name }}-ca
  secretTemplate:
    labels:
      app.kubernetes.io/name: readygate
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    name: {{ $name }}-self-signed
    kind: Issuer
    group: cert-manager.io
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  ca:
    secretName: {{ $name }}-ca
---
{{ end -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  dnsNames:
    - {{ $name }}.{{ .Release.Namespace }}.svc
  usages: [digital signature, server auth]
  secretName: {{ include "readygate.secret" . }}
  secretTemplate:
    labels:
      app.kubernetes.io/name: readygate
  privateKey:
    algorithm: ECDSA
    rotationPolicy: Always
  issuerRef:
    {{- toYaml $issuer | nindent 4 }}
{{- else if .Values.tls.issuerRef.name -}}
{{- fail "tls.issuerRef is set, but tls.mode is self-managed; set tls.mode to cert-manager" -}}
{{- end }}
