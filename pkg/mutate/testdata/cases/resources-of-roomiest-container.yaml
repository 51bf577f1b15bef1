pod:
  metadata: {annotations: *needs}
  spec:
    containers: &apps
    - {name: tiny, resources: {limits: {memory: 4Mi}}}
    - name: app
      resources:
        requests: {cpu: 100m, memory: 64Mi}
        limits: {memory: 1Gi, ephemeral-storage: 2Gi, example.com/gpu: "1", hugepages-2Mi: 2Mi}
        claims: [{name: gpu}]
want:
  metadata: *gatedMetadata
  spec:
    <<: *gatedSpec
    containers: *apps
    initContainers:
    - {<<: *gate, resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 1Gi, ephemeral-storage: 2Gi}}}
