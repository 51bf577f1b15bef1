pod:
  metadata: {annotations: *scheduling}
  spec: {containers: [*app], nodeName: one, schedulingGates: [*hold]}
warning: waits in init mode
want:
  metadata: {annotations: *scheduling, labels: *label}
  spec: {<<: *gatedSpec, nodeName: one, schedulingGates: []}
