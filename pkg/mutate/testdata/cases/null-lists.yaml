pod:
  metadata: {annotations: *needs, labels: null}
  spec: {containers: [*app], initContainers: null, volumes: []}
want:
  metadata: *gatedMetadata
  spec: *gatedSpec
