apiVersion: v1
kind: ServiceAccount
metadata:
  name: labeller
  namespace: ci
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: labeller
  namespace: ci
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [labeller]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: labeller
  namespace: ci
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: labeller
subjects:
  - kind: ServiceAccount
    name: labeller
---
# It listens once it has read its certificate from the Secret labeller.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: labeller
  namespace: ci
spec:
  selector:
    matchLabels:
      app: labeller
  template:
    metadata:
      labels:
        app: labeller
    spec:
      serviceAccountName: labeller
      containers:
        - name: labeller
          image: registry.example.com/labeller/webhook:1
---
apiVersion: v1
kind: Service
metadata:
  name: labeller
  namespace: ci
spec:
  selector:
    app: labeller
  ports:
    - port: 443
      targetPort: 9443
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: labeller
webhooks:
  - name: labeller.example.com
    clientConfig:
      service:
        name: labeller
        namespace: ci
        path: /mutate
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps]
        operations: [CREATE]
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: ci
    objectSelector:
      matchLabels:
        intercept: "true"
    sideEffects: None
    admissionReviewVersions: [v1]
