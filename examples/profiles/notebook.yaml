apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: notebook
  namespace: alice
spec:
  serviceName: notebook
  selector:
    matchLabels:
      notebook-name: notebook
  template:
    metadata:
      labels:
        notebook-name: notebook
    spec:
      serviceAccountName: default-editor
      containers:
        - name: notebook
          image: registry.example.com/platform/notebook:1
