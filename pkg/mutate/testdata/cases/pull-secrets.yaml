pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], imagePullSecrets: [{name: own}]}
pullSecrets: [own, gate-pull]
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, imagePullSecrets: [{name: own}, *pullSecret]}
