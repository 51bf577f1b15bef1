pod:
  metadata: {annotations: *needs}
  spec:
    containers: &apps [{name: readygate-2}]
    initContainers: [&own {name: readygate, volumeMounts: [{name: readygate, mountPath: /readygate}]}]
    volumes: [&scratch {name: readygate, emptyDir: {}}]
want:
  metadata: *gatedMetadata
  spec:
    containers: *apps
    initContainers:
    - <<: *gate
      name: readygate-3
      volumeMounts:
      - {name: readygate-2, mountPath: /readygate, readOnly: true}
      - {name: readygate-2, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    - *own
    volumes: [*scratch, {<<: *volume, name: readygate-2}]
