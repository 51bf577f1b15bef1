pod:
  metadata: {annotations: &init {<<: *needs, ready.io/mode: init}}
  spec: &spec {containers: [*app], nodeSelector: {kubernetes.io/os: windows}}
warning: waits in scheduling mode
want:
  metadata: {annotations: *init, labels: *label}
  spec: {<<: *spec, schedulingGates: [*hold]}
