pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], securityContext: {runAsUser: 1000650000}}
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, securityContext: {runAsUser: 1000650000}}
