pod:
  metadata: {annotations: &forever {<<: *needs, ready.io/timeout: "0"}}
  spec: {restartPolicy: Always, containers: [*app]}
defaultTimeout: 10m
want:
  metadata: {annotations: *forever, labels: *label}
  spec: {<<: *gatedSpec, restartPolicy: Always}
