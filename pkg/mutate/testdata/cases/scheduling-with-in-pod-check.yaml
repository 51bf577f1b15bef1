pod:
  metadata: {annotations: &both {<<: *scheduling, ready.io/requires: "crd:widgets dns:db"}}
  spec: {containers: [*app]}
want:
  metadata: {annotations: *both, labels: *label}
  spec: {<<: *gatedSpec, schedulingGates: [*hold], initContainers: [{<<: *gate, args: [--keep-waiting, --restarted-timeout=2m0s, "--check=dns:db"]}]}
