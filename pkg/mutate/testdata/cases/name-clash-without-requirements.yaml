pod: &pod
  spec:
    containers: [*app]
    initContainers: [{name: readygate, volumeMounts: [{name: readygate, mountPath: /readygate}]}]
    volumes: [{name: readygate, emptyDir: {}}]
want: *pod
