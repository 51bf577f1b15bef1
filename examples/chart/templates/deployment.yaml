apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name | quote }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name | quote }}}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # Only wait-for-migration gets a token.
      automountServiceAccountToken: false
      securityContext: {{- include "shop.podSecurityContext" . | nindent 8 }}
      initContainers:
        {{- include "shop.waitForDatabase" . | nindent 8 }}
        - name: wait-for-migration
          image: {{ .Values.wait.kubectlReadyImage | quote }}
          args:
            - wait
            - job:{{ include "shop.migrationJob" . }}
            - --timeout={{ .Values.wait.timeout }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
          resources: {{- toYaml .Values.wait.resources | nindent 12 }}
          securityContext: {{- include "shop.securityContext" . | nindent 12 }}
      containers:
        - name: shop
          image: {{ .Values.image | quote }}
          command: {{ toJson .Values.command }}
          env: {{- include "shop.databaseEnv" . | nindent 12 }}
          securityContext: {{- include "shop.securityContext" . | nindent 12 }}
      volumes:
        {{- include "shop.databaseVolume" . | nindent 8 }}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - downwardAPI:
                  items:
                    - {path: namespace, fieldRef: {fieldPath: metadata.namespace}}
