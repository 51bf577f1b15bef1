pod:
  metadata: {annotations: *scheduling, labels: *label}
  spec: *gatedSpec
want:
  metadata: {annotations: *scheduling, labels: *label}
  spec: {containers: [*app], initContainers: [], volumes: [], schedulingGates: [*hold]}
