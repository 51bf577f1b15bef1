pod:
  metadata: {annotations: &get {ready.io/requires: "http://api/healthz"}}
  spec:
    containers: [*app]
    initContainers: [{name: vault-agent-init}, {name: istio-init}, &proxy {name: istio-proxy, restartPolicy: Always}, {name: migrate}]
want:
  metadata: {annotations: *get, labels: *label}
  spec:
    <<: *gatedSpec
    initContainers:
    - {name: vault-agent-init}
    - {name: istio-init}
    - *proxy
    - {<<: *gate, args: [--keep-waiting, --restarted-timeout=2m0s, --no-verdict, "--check=http://api/healthz"]}
    - {name: migrate}
