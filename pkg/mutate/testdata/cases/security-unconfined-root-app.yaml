pod:
  metadata: {annotations: *needs}
  spec: {containers: &apps [{name: app, securityContext: {runAsUser: 0, runAsGroup: 0, seccompProfile: {type: Unconfined}}}]}
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, containers: *apps}
