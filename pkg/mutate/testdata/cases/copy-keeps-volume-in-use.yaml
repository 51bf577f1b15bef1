pod:
  spec: {<<: *gatedSpec, containers: &apps [{name: app, volumeMounts: [{name: readygate, mountPath: /v}]}]}
want:
  spec: {containers: *apps, initContainers: [], volumes: [*volume]}
