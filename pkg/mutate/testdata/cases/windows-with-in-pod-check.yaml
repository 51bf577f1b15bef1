pod:
  metadata: {annotations: {ready.io/requires: "tcp:db:5432"}}
  spec: {containers: [*app], os: {name: windows}}
error: "tcp:db:5432 needs the gate's init container, which does not run on Windows"
