pod:
  metadata: {annotations: *needs}
  spec: {containers: [*app], initContainers: [{name: istio-init}, &proxy {name: istio-proxy, restartPolicy: Always}]}
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, initContainers: [*gate, {name: istio-init}, *proxy]}
