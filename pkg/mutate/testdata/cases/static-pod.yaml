pod: &pod
  metadata: {annotations: {<<: *needs, kubernetes.io/config.mirror: abc}}
  spec: {containers: [*app], nodeName: one}
warning: a static pod cannot be gated
want: *pod
