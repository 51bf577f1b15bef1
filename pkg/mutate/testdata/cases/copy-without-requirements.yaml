pod:
  metadata:
    annotations: {ready.io/verdict: ready, container.apparmor.security.beta.kubernetes.io/readygate: runtime/default}
    labels: {<<: *label, app: web}
  spec:
    containers: [*app]
    initContainers: [*gate, {name: setup}]
    volumes: [{name: data}, *volume]
    schedulingGates: [*hold, {name: example.com/quota}]
want:
  metadata: {annotations: {}, labels: {app: web}}
  spec:
    containers: [*app]
    initContainers: [{name: setup}]
    volumes: [{name: data}]
    schedulingGates: [{name: example.com/quota}]
