# A profile recorded from the app may forbid calls that the gate makes.
pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], securityContext: &recorded {seccompProfile: {type: Localhost, localhostProfile: app.json}}}
want:
  metadata: *gatedMetadata
  spec:
    <<: *gatedSpec
    securityContext: *recorded
    initContainers: [{<<: *gate, securityContext: {<<: *security, seccompProfile: {type: RuntimeDefault}}}]
