apiVersion: v1
kind: Service
metadata:
  name: {{ include "readygate.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "readygate.labelsWith" (list . (include "readygate.selector" . | fromYaml)) | nindent 4 }}
spec:
  selector:
    {{- include "readygate.selector" . | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: http
