pod:
  metadata: {annotations: {<<: *needs, ready.io/verdict: ready}, labels: *label}
  spec: {<<: *gatedSpec, initContainers: [{<<: *gate, image: old.example.com/gate:0, args: [--timeout=1s]}]}
want:
  metadata: *gatedMetadata
  spec: *gatedSpec
