pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], securityContext: {runAsUser: 0}}
want:
  metadata: *gatedMetadata
  spec:
    <<: *gatedSpec
    securityContext: {runAsUser: 0}
    initContainers: [{<<: *gate, securityContext: {<<: *security, runAsUser: 65532}}]
