pod:
  metadata:
    annotations: &all
      ready.io/requires: "crd:widgets http://db/$(HOME)"
      ready.io/timeout: "90"
      ready.io/on-timeout: start
      ready.io/stable-for: 5s
  spec: {restartPolicy: Never, containers: [*app]}
defaultTimeout: 10m
want:
  metadata: {annotations: *all, labels: *label}
  spec:
    <<: *gatedSpec
    restartPolicy: Never
    initContainers:
    - {<<: *gate, args: [--timeout=1m30s, --on-timeout=start, --stable-for=5s, --restarted-timeout=2m0s, "--check=http://db/$$(HOME)"]}
