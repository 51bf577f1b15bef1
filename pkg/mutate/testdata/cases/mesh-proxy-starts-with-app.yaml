# After istio-init, the check would be redirected to a proxy that cannot start until it passes.
pod:
  metadata: {annotations: &dial {ready.io/requires: "tcp:db:5432"}}
  spec:
    containers: &apps [*app, {name: istio-proxy}]
    initContainers: [{name: istio-init}, &logs {name: logs, restartPolicy: Always}]
want:
  metadata: {annotations: *dial, labels: *label}
  spec:
    <<: *gatedSpec
    containers: *apps
    initContainers: [{<<: *gate, args: [--keep-waiting, --restarted-timeout=2m0s, --no-verdict, "--check=tcp:db:5432"]}, {name: istio-init}, *logs]
