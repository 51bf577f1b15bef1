defaultTimeout: 1000000
allowSecrets: true
allowCrossNamespace: true
image:
  registry: registry.example.com/mirror/
  tag: 20260101
  pullPolicy: Always
  injector:
    digest: sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa
    pullSecrets: [pull]
  gate:
    repository: gate
    pullSecrets: [one, two]
webhook:
  excludedNamespaces: [infra]
  excludeOwnNamespace: false
  validateWorkloads: false
resources:
  limits: {memory: 1Gi, cpu: 1}
priorityClass: {name: mine}
tolerations:
  - {key: dedicated, operator: Exists}
nodeSelector: null
extraEnv:
  - {name: GOMEMLIMIT, value: 900MiB}
commonLabels: {team: platform}
podLabels: {tier: system, app.kubernetes.io/name: ignored}
