# The user that another webhook gave the gate stays.
pod:
  metadata: *gatedMetadata
  spec:
    <<: *gatedSpec
    containers: &apps [{name: app, securityContext: {runAsUser: 1000}}]
    initContainers: [{<<: *gate, securityContext: {<<: *security, runAsUser: 1337, seccompProfile: {type: RuntimeDefault}}}]
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, containers: *apps, initContainers: [{<<: *gate, securityContext: {<<: *security, runAsUser: 1337}}]}
