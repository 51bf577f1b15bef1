apiVersion: apps/v1
kind: Deployment
metadata:
  name: queue-manager
spec:
  selector:
    matchLabels:
      app: queue-manager
  template:
    metadata:
      labels:
        app: queue-manager
    spec:
      serviceAccountName: queue-manager
      containers:
        - name: manager
          image: "{{ .Values.image }}"
          args: {{ toJson .Values.args }}
