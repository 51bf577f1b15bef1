pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], os: {name: windows}, nodeName: one}
error: sets spec.nodeName
