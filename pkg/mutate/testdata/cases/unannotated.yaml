pod: &pod
  spec: {containers: [*app]}
want: *pod
