pod:
  metadata: {annotations: &dial {ready.io/requires: "tcp:db:5432"}}
  spec:
    containers: [*app]
    initContainers: [{name: istio-init}, &proxy {name: istio-proxy, restartPolicy: Always}, {name: migrate}]
warning: accepts every connection
want:
  metadata: {annotations: *dial, labels: *label}
  spec:
    <<: *gatedSpec
    initContainers: [{name: istio-init}, *proxy, {<<: *gate, args: [--keep-waiting, --restarted-timeout=2m0s, --no-verdict, "--check=tcp:db:5432"]}, {name: migrate}]
