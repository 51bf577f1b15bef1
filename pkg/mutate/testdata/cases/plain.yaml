pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app]}
want:
  metadata: *gatedMetadata
  spec: *gatedSpec
