pod:
  metadata: {annotations: {<<: *needs, ready.io/verdict: ready}, labels: *label}
  spec: &restored {<<: *gatedSpec, initContainers: [{name: restore-wait}, *gate, {name: migrate}]}
want:
  metadata: *gatedMetadata
  spec: *restored
