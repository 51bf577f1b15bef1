# `make generate` turns this file into values.schema.json and docs/reference/values.md.
# A comment line that starts with + constrains the value below it.

# Time-out of pods without `ready.io/timeout`: a duration such as `10m`, or seconds. Empty means for ever.
# +type=string,integer
# +minimum=0
# +pattern=^([0-9]*|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
defaultTimeout: ""

# How long an endpoint must have been ready before it counts: a duration, or seconds. `auto` follows kube-proxy's settings, which usually gives 2 seconds.
# +type=string,integer
# +minimum=0
# +pattern=^(auto|[0-9]+|([0-9]+(\.[0-9]+)?(ms|s|m|h))+)$
routeDelay: auto

# Let pods wait for Secrets. This lets the injector read every Secret in the cluster.
allowSecrets: false

# Let a pod's annotations use the variables and files of its app container, and run commands in its image. Leave it off if anyone may set a pod's annotations but not its command.
allowAppAccess: false

# Let any pod ask about objects in any namespace, whatever its own account may read. For single-tenant and CI clusters.
allowCrossNamespace: false

# This chart as `helm upgrade` takes it, with any flags, for the commands in hints. Empty means the one that `make push` puts in `image.registry`.
chart: ""

image:
  # Registry of the images, with any path prefix. The default exists only in the built-in cluster; a chart that `make push` has pushed names its own registry.
  registry: local.test
  # Tag of the images. Empty means the chart's `appVersion`.
  # +type=string,integer
  tag: ""
  # Pull policy of the images.
  # +enum=Always,IfNotPresent,Never
  pullPolicy: IfNotPresent
  injector:
    # Repository of the injector, under the registry.
    repository: readygate/injector
    # Digest to pin it to.
    # +pattern=^(sha256:[0-9a-f]{64})?$
    digest: ""
    # Names of pull secrets in the release's namespace.
    # +items=string
    pullSecrets: []
  gate:
    # Repository of the init container, under the registry.
    repository: readygate/gate
    # Digest to pin it to.
    # +pattern=^(sha256:[0-9a-f]{64})?$
    digest: ""
    # Names of pull secrets to add to gated pods. They must exist in each pod's own namespace.
    # +items=string
    pullSecrets: []
  protocols:
    # Repository of the init container in pods that check a database or broker. Empty means the gate's, with `-protocols` added. It has the gate's pull secrets.
    repository: ""
    # Digest to pin it to.
    # +pattern=^(sha256:[0-9a-f]{64})?$
    digest: ""

webhook:
  # Namespaces whose pods are never gated.
  # +items=string
  excludedNamespaces: [kube-system, kube-node-lease]
  # Exclude the release's namespace too.
  excludeOwnNamespace: true
  namespaceSelector:
    # Gate only pods in namespaces with these labels.
    # +values=string
    matchLabels: {}
    # Gate only pods in namespaces that match these expressions.
    # +items=object
    matchExpressions: []
  # What becomes of an annotated pod while the injector is down: `Fail` refuses it, and `Ignore` starts it without waiting.
  # +enum=Fail,Ignore
  failurePolicy: Fail
  # How long the API server waits for the pod webhook.
  # +minimum=1
  # +maximum=30
  timeoutSeconds: 10
  # Check the annotations of Deployments, StatefulSets, DaemonSets, Jobs and CronJobs when they are applied.
  validateWorkloads: true
  # Annotations of both webhook configurations.
  # +values=string
  annotations: {}

tls:
  # Who issues the webhook's certificate.
  # +enum=self-managed,cert-manager
  mode: self-managed
  issuerRef:
    # In `cert-manager` mode, your own issuer. Empty means that the chart makes a CA and an Issuer.
    name: ""
    # Its kind.
    kind: Issuer
    # Its API group.
    group: cert-manager.io

admissionPolicy:
  # Confine what readygate's accounts may write with ValidatingAdmissionPolicies, and refuse a pod, or a change to one, that would lose its gate.
  enabled: true

verify:
  # Make `helm install`, `upgrade` and `rollback` return only when injection works, provide `helm test`, and have `helm uninstall` tell the waiting pods.
  enabled: true
  # Where the check dry-runs its pod. Empty means `default`, or `kube-public` if that is excluded.
  namespace: ""
  # How long the check tries. Keep it under Helm's `--timeout`.
  # +minimum=1
  timeoutSeconds: 240

# Injector pods. All admit pods; one runs the controller.
# +minimum=0
replicas: 2

resources:
  # Requests of the injector.
  # +values=string,number
  requests:
    cpu: 50m
    memory: 64Mi
  # Limits of the injector.
  # +values=string,number
  limits:
    memory: 256Mi

podDisruptionBudget:
  # Let evictions take only one replica at a time.
  enabled: true

# Let the injector list the Leases in `kube-system`, where each API server has one. Without that it assumes servers that it cannot ask, and gives each fresh change to RBAC, a CRD or a webhook 2 s to reach them. Ignored on GKE, where Autopilot refuses the Role.
countAPIServers: true

flowSchema:
  # Have the API server put the injector's Lease with Kubernetes' own elections, where it does not queue behind other requests.
  enabled: true

priorityClass:
  # Create a class with the highest priority open to users. Some platforms keep the system classes for `kube-system`.
  create: true
  # Name of an existing class to use instead.
  name: ""

# Run the injector on the node's network, where the API server cannot reach pod addresses. Each replica then needs a node of its own.
hostNetwork: false

ports:
  # Port of the webhooks.
  # +minimum=1024
  # +maximum=65535
  webhook: 9443
  # Port of the health checks and metrics.
  # +minimum=1024
  # +maximum=65535
  http: 8080
  # Loopback port of Go's profiler; 0 turns it off.
  # +minimum=0
  # +maximum=65535
  pprof: 0

networkPolicy:
  # Create a NetworkPolicy for readygate's own pods, which admits traffic only to the two ports. It does not apply under `hostNetwork`.
  enabled: false
  # Who may call the webhooks, as NetworkPolicy peers. They must cover every API server. Empty means anyone.
  # +items=object
  webhookFrom: []
  # Who may read the metrics, as NetworkPolicy peers. Empty means anyone.
  # +items=object
  metricsFrom: []
  # Egress rules. They must allow the API server, DNS and the webhooks that pods wait for. Empty allows everything.
  # +items=object
  egress: []

# How long a replica goes on admitting pods after it is told to stop.
# +minimum=0
drainSeconds: 5

# How much the injector logs.
# +enum=debug,info,error
logLevel: info

# Node selector of readygate's own pods.
# +values=string
nodeSelector:
  kubernetes.io/os: linux

# Tolerations of readygate's own pods.
# +items=object
tolerations: []

# Affinity of the injector.
# +values=object
affinity: {}

# Spreading of the injector. Empty means over nodes and zones where possible.
# +items=object
topologySpreadConstraints: []

# More labels on the injector's pods.
# +values=string
podLabels: {}

# Annotations on the injector's pods.
# +values=string
podAnnotations: {}

# More environment variables for the injector. `GOMEMLIMIT` is set to the memory limit unless it is among them.
# +items=object
extraEnv: []

# More labels on every object.
# +values=string
commonLabels: {}

# Name of the chart's objects. Empty derives it from the release's name.
fullnameOverride: ""

serviceMonitor:
  # Create a ServiceMonitor for the Prometheus operator.
  enabled: false
  # Scrape interval.
  # +pattern=^([0-9]+(ms|s|m|h))+$
  interval: 30s
  # Labels by which your Prometheus selects it.
  # +values=string
  labels: {}

alerts:
  # Create a PrometheusRule for the Prometheus operator.
  enabled: false
  # How long pods may be waiting, without a pause, before an alert.
  # +pattern=^([0-9]+(s|m|h|d))+$
  waitingFor: 30m
  # Labels by which your Prometheus selects it.
  # +values=string
  labels: {}
