pod:
  metadata: {annotations: *needs}
  spec: &spec
    containers: [*app]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
          - matchExpressions: [{key: kubernetes.io/os, operator: In, values: [windows]}]
          - matchExpressions: [{key: kubernetes.io/os, operator: NotIn, values: [linux]}]
want:
  metadata: *gatedMetadata
  spec: {<<: *spec, schedulingGates: [*hold]}
