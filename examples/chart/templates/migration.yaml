# No hook and no TTL: a pod that starts next month must still find the Job.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "shop.migrationJob" . }}
spec:
  template:
    metadata:
      labels: {app: {{ .Release.Name }}-migrate}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      securityContext: {{- include "shop.podSecurityContext" . | nindent 8 }}
      initContainers:
        {{- include "shop.waitForDatabase" . | nindent 8 }}
      containers:
        - name: migrate
          image: {{ .Values.image | quote }}
          command: {{ toJson .Values.migration.command }}
          env: {{- include "shop.databaseEnv" . | nindent 12 }}
          securityContext: {{- include "shop.securityContext" . | nindent 12 }}
      volumes:
        {{- include "shop.databaseVolume" . | nindent 8 }}
