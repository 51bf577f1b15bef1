# Linkerd puts its proxy first. Traffic from the proxy's user bypasses the mesh, so the gate must not take that one.
pod:
  metadata: {annotations: *needs}
  spec:
    containers: &apps
    - {name: linkerd-proxy, securityContext: {runAsUser: 2102}}
    - {name: app, securityContext: &own {runAsUser: 1000, runAsGroup: 3000, seccompProfile: {type: RuntimeDefault}}}
want:
  metadata: *gatedMetadata
  spec: {<<: *gatedSpec, containers: *apps, initContainers: [{<<: *gate, securityContext: {<<: [*security, *own]}}]}
