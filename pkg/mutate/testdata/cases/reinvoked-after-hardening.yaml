pod:
  metadata: *gatedMetadata
  spec:
    <<: *gatedSpec
    containers: &apps [{name: app, securityContext: &own {runAsUser: 1000, runAsGroup: 3000, seccompProfile: {type: RuntimeDefault}}}]
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, containers: *apps, initContainers: [{<<: *gate, securityContext: {<<: [*security, *own]}}]}
