pod:
  future: &future {big: 9007199254740993, text: "a/b~c"}
  metadata: {annotations: *needs, labels: {app: web}, future: *future}
  spec:
    future: *future
    containers: [&main {<<: *app, future: *future}]
    initContainers: [&setup {name: setup, future: *future}]
    volumes: [&data {name: data, futureSource: *future}]
want:
  future: *future
  metadata: {annotations: *needs, labels: {<<: *label, app: web}, future: *future}
  spec: {future: *future, containers: [*main], initContainers: [*gate, *setup], volumes: [*data, *volume]}
