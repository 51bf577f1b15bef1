# Completes once the Deployment `broker` of this namespace has rolled out.
apiVersion: batch/v1
kind: Job
metadata:
  name: wait-for-broker
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/sync-wave: "-1"
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {app: wait-for-broker}
    spec:
      restartPolicy: Never
      serviceAccountName: wait-for-broker
      containers:
        - name: wait
          image: registry.example.com/readygate/kubectl-ready:0.2.0
          args: [wait, "deployment:broker", --timeout=10m]
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: wait-for-broker
  annotations: {argocd.argoproj.io/sync-wave: "-2"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: wait-for-broker
  annotations: {argocd.argoproj.io/sync-wave: "-2"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects:
  - {kind: ServiceAccount, name: wait-for-broker}
