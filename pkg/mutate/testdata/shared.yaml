# Anchors that every file in cases/ may use.
shared:
- &needs {ready.io/requires: "crd:widgets.example.com"}
- &scheduling {<<: *needs, ready.io/mode: scheduling}
- &label {ready.io/gated: "true"}
- &gatedMetadata {annotations: *needs, labels: *label}
- &app {name: app, image: app}
- &hold {name: ready.io/dependencies}
- &pullSecret {name: gate-pull}
- &security
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
- &gate
  name: readygate
  image: registry.example.com/gate:1
  imagePullPolicy: IfNotPresent
  args: [--keep-waiting]
  resources: {}
  securityContext: *security
  terminationMessagePolicy: FallbackToLogsOnError
  volumeMounts:
  - {name: readygate, mountPath: /readygate, readOnly: true}
  - {name: readygate, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
- &volume
  name: readygate
  downwardAPI:
    items:
    - path: verdict
      fieldRef: {apiVersion: v1, fieldPath: "metadata.annotations['ready.io/verdict']"}
- &gatedSpec
  containers: [*app]
  initContainers: [*gate]
  volumes: [*volume]
