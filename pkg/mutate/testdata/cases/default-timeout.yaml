pod:
  metadata: {annotations: *needs}
  spec: {restartPolicy: OnFailure, containers: [*app]}
defaultTimeout: 10m
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, restartPolicy: OnFailure, initContainers: [{<<: *gate, args: [--timeout=10m0s]}]}
