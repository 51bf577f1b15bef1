pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], resources: &budget {limits: {cpu: "1", memory: 1Gi}}}
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, resources: *budget}
