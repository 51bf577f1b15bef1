pod:
  metadata: {annotations: &both {<<: *scheduling, ready.io/requires: "daemonset:agent node=same"}}
  spec: {containers: [*app]}
want:
  metadata: {annotations: *both, labels: *label}
  spec: {<<: *gatedSpec, schedulingGates: [*hold]}
