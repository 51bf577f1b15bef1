pod:
  metadata: {annotations: *scheduling}
  spec: {containers: [*app], schedulingGates: [{name: example.com/quota}]}
pullSecrets: [gate-pull]
want:
  metadata: {annotations: *scheduling, labels: *label}
  spec: {containers: [*app], schedulingGates: [{name: example.com/quota}, *hold]}
