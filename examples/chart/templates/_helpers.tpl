{{/* A Job cannot be changed, so its name follows all that goes into it. */}}
{{- define "shop.migrationJob" -}}
{{- $inputs := list .Chart.Version .Values.image .Values.migration .Values.database .Values.wait -}}
{{ .Release.Name | trunc 46 | trimSuffix "-" }}-migrate-{{ toJson $inputs | sha256sum | trunc 8 }}
{{- end }}

{{- define "shop.podSecurityContext" -}}
runAsNonRoot: true
runAsUser: 65532
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "shop.securityContext" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}

{{- define "shop.databaseEnv" -}}
- {name: PGHOST, value: {{ .Values.database.host | quote }}}
- {name: PGDATABASE, value: {{ .Values.database.name | quote }}}
- {name: PGUSER, value: {{ .Values.database.user | quote }}}
- name: PGPASSWORD
  valueFrom:
    secretKeyRef: {name: {{ .Values.database.existingSecret | quote }}, key: password}
{{- end }}

{{/* The password is a file, so that a corrected Secret reaches a container that is already waiting. */}}
{{- define "shop.waitForDatabase" -}}
- name: wait-for-database
  image: {{ .Values.wait.gateImage | quote }}
  args:
    - wait
    - {{ printf "postgres://%s/%s" .Values.database.host .Values.database.name | quote }}
    - {{ printf "user=%s" .Values.database.user | quote }}
    - password-file=/database/password
    - --timeout={{ .Values.wait.timeout }}
  volumeMounts:
    - {name: database, mountPath: /database, readOnly: true}
  resources: {{- toYaml .Values.wait.resources | nindent 4 }}
  securityContext: {{- include "shop.securityContext" . | nindent 4 }}
{{- end }}

{{- define "shop.databaseVolume" -}}
- name: database
  secret: {secretName: {{ .Values.database.existingSecret | quote }}}
{{- end }}
