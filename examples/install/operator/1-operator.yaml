apiVersion: v1
kind: Namespace
metadata:
  name: widget-system
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: widget-system, name: operator}
---
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: widget-system, name: operator}
spec:
  selector:
    matchLabels: {app: operator}
  template:
    metadata:
      labels: {app: operator}
    spec:
      serviceAccountName: operator
      terminationGracePeriodSeconds: 1
      containers:
        - name: manager
          image: registry.example.com/widgets/operator:1
          # As with most operators, the probe does not cover the webhook's port.
          readinessProbe:
            httpGet: {path: /readyz, port: 8080}
            periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata: {namespace: widget-system, name: metrics}
spec:
  selector: {app: operator}
  ports: [{port: 8080}]
---
apiVersion: v1
kind: Service
metadata: {namespace: widget-system, name: dashboard}
spec:
  selector: {app: operator}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: v1
kind: Service
metadata: {namespace: widget-system, name: webhook}
spec:
  selector: {app: operator}
  ports: [{port: 443, targetPort: 9443}]
