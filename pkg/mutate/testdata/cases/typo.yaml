pod:
  metadata: {annotations: {ready.io/requires: "crd:a, servcie:db"}}
  spec: {containers: [*app]}
error: "ready.io/requires: line 1, column 8"
