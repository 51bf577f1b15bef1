{{- $name := include "readygate.name" . -}}
{{- if eq (int .Values.ports.webhook) (int .Values.ports.http) }}
{{- fail "ports.webhook and ports.http must differ" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      {{- if .Values.hostNetwork }}
      {{- /* An extra pod would need a spare node for its ports. */}}
      maxSurge: 0
      maxUnavailable: 1
      {{- else }}
      maxSurge: 1
      maxUnavailable: 0
      {{- end }}
  selector:
    matchLabels:
      {{- include "readygate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "readygate.labelsWith" (list . (merge (include "readygate.selector" . | fromYaml) (.Values.podLabels | default dict))) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      {{- with .Values.priorityClass.name | default (ternary $name "" .Values.priorityClass.create) }}
      priorityClassName: {{ quote . }}
      {{- end }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 25 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- include "readygate.podSpec" . | nindent 6 }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "readygate.selector" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: injector
          {{- include "readygate.container" . | nindent 10 }}
          args:
            - --name={{ $name }}
            - --namespace={{ .Release.Namespace }}
            - --release={{ .Release.Name }}
            {{- with include "readygate.chart" . }}
            - {{ printf "--chart=%s" . | replace "$" "$$" | quote }}
            {{- end }}
            - --tls-mode={{ .Values.tls.mode }}
            - --tls-secret={{ include "readygate.secret" . }}
            - --webhook-port={{ int .Values.ports.webhook }}
            - --http-port={{ int .Values.ports.http }}
            - --drain={{ int .Values.drainSeconds }}s
            - --log-level={{ .Values.logLevel }}
            - --gate-image=$(GATE_IMAGE)
            - --protocols-image=$(PROTOCOLS_IMAGE)
            - --gate-pull-policy={{ .Values.image.pullPolicy }}
            - --excluded-namespaces={{ include "readygate.excluded" . }}
            {{- with .Values.image.gate.pullSecrets }}
            - --gate-pull-secrets={{ join "," . }}
            {{- end }}
            {{- with .Values.defaultTimeout }}
            - --default-timeout={{ include "readygate.text" . }}
            {{- end }}
            {{- /* An upgrade with --reuse-values from a release that had no such value brings none. */}}
            {{- if hasKey .Values "routeDelay" }}
            - --route-delay={{ include "readygate.text" .Values.routeDelay }}
            {{- end }}
            {{- if .Values.allowSecrets }}
            - --allow-secrets
            {{- end }}
            {{- if .Values.allowAppAccess }}
            - --allow-app-access
            {{- end }}
            {{- if .Values.allowCrossNamespace }}
            - --allow-cross-namespace
            {{- end }}
            {{- with .Values.ports.pprof }}
            - --pprof-port={{ int . }}
            {{- end }}
          env:
            {{- /* Values of their own, so that kustomize's `images` can replace them. */}}
            - name: GATE_IMAGE
              value: {{ include "readygate.image" (list . "gate") | quote }}
            - name: PROTOCOLS_IMAGE
              value: {{ include "readygate.image" (list . "protocols") | quote }}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- if and (dig "limits" "memory" "" (.Values.resources | default dict)) (not (contains "\"GOMEMLIMIT\"" (toJson .Values.extraEnv))) }}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: webhook
              containerPort: {{ int .Values.ports.webhook }}
            - name: http
              containerPort: {{ int .Values.ports.http }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
