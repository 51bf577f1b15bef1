pod:
  metadata: {annotations: *needs}
  spec: &spec {containers: [*app], os: {name: windows}}
want:
  metadata: *gatedMetadata
  spec: {<<: *spec, schedulingGates: [*hold]}
