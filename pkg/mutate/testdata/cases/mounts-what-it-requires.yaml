# Another webhook added the volume after the first pass.
pod:
  metadata: &metadata {annotations: {ready.io/requires: "secret:db"}, labels: *label}
  spec:
    containers: &apps [{name: app, volumeMounts: [{name: db, mountPath: /db}]}]
    initContainers: [*gate]
    volumes: [*volume, &db {name: db, secret: {secretName: db}}]
want:
  metadata: *metadata
  spec: {containers: *apps, initContainers: [], volumes: [*db], schedulingGates: [*hold]}
