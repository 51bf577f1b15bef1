pod:
  metadata: *gatedMetadata
  spec:
    containers: &apps [{name: app, resources: &halved {requests: {cpu: 500m}}}]
    securityContext: {runAsUser: 0}
    initContainers:
    - &secrets {name: fetch-secrets}
    - &mirrored
      <<: *gate
      image: mirror.example.com/gate:1
      imagePullPolicy: Always
      env: [{name: HTTPS_PROXY, value: proxy}]
      future: 9007199254740993
      resources: {requests: {cpu: "1"}, limits: {cpu: "1"}}
    volumes: [*volume]
want:
  metadata: *gatedMetadata
  spec:
    containers: *apps
    securityContext: {runAsUser: 0}
    initContainers:
    - {<<: *mirrored, resources: *halved, securityContext: {<<: *security, runAsUser: 65532}}
    - *secrets
    volumes: [*volume]
