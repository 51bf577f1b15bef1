# Rules for the kinds that the general signs get wrong. They are CEL, in the shape of Flux's healthCheckExprs, but a rule
# serves every version, and several kinds or else a whole group. An expression that reads a missing field is false.
#
# The first that is true decides. All but needsNoStatus wait for a status of the current generation.
#
#   needsNoStatus  The controller may never write a status, so the object is ready unless it shows a bad sign.
#   idle           It is not meant to work now. idleSays follows the object's name in the message.
#   failed         Its controller will not try again. This ends a wait, so leave out whatever may recover.
#   inProgress     It is not ready, whatever else the status says.
#   current        It is ready. A rule without this leaves the rest to the general signs.
#
# Each rule needs cases in testdata/rules.yaml, and its kinds in docs/concepts/readiness.md.

# Kubernetes

- group: ""
  kinds: [Service]
  idle: spec.type == 'LoadBalancer' && size(status.?loadBalancer.?ingress.orValue([])) == 0
  idleSays: has no address from a load balancer yet

- group: networking.k8s.io
  kinds: [Ingress]
  idle: size(status.?loadBalancer.?ingress.orValue([])) == 0
  idleSays: has no address from a load balancer yet

- group: ""
  kinds: [Node]
  current: status.conditions.exists(c, c.type == 'Ready' && c.status == 'True')

- group: ""
  kinds: [PersistentVolume]
  current: status.phase in ['Available', 'Bound']

- group: ""
  kinds: [ReplicationController]
  current: status.availableReplicas >= spec.replicas

# The API server refuses whatever a quota covers until its usage has been counted.
- group: ""
  kinds: [ResourceQuota]
  current: spec.?hard.orValue({}).all(name, name in status.used && status.hard[name] == spec.hard[name])

# Many clusters have no metrics server, and the workload runs all the same.
- group: autoscaling
  kinds: [HorizontalPodAutoscaler]
  idle: >-
    status.conditions.exists(c, c.type == 'AbleToScale' && c.status == 'True') &&
    status.conditions.exists(c, c.type == 'ScalingActive' && c.status == 'False' && !c.reason.contains('Selector'))
  idleSays: has no metrics to scale by, or a target with no replicas
  current: >-
    status.conditions.exists(c, c.type == 'AbleToScale' && c.status == 'True') &&
    !status.conditions.exists(c, c.type == 'ScalingActive' && c.status == 'False')

# A budget that allows no disruption is doing its work.
- group: policy
  kinds: [PodDisruptionBudget]
  inProgress: status.conditions.exists(c, c.reason == 'SyncFailed')

- group: flowcontrol.apiserver.k8s.io
  kinds: [FlowSchema]
  current: status.conditions.exists(c, c.type == 'Dangling' && c.status == 'False')

- group: certificates.k8s.io
  kinds: [CertificateSigningRequest]
  failed: status.conditions.exists(c, c.type in ['Denied', 'Failed'] && c.status == 'True')
  current: has(status.certificate)

- group: storage.k8s.io
  kinds: [VolumeAttachment]
  current: status.attached

# Configuration that declares a status, and may never get one

- group: "*.istio.io"
  kinds: [AuthorizationPolicy, DestinationRule, EnvoyFilter, Gateway, PeerAuthentication, ProxyConfig, RequestAuthentication,
    ServiceEntry, Sidecar, Telemetry, VirtualService, WasmPlugin, WorkloadEntry, WorkloadGroup]
  needsNoStatus: "!status.?validationMessages.orValue([]).exists(m, m.?level.orValue('') == 'ERROR')"
  current: "false"

- group: kubeflow.org
  kinds: [PodDefault, Profile, Viewer]
  needsNoStatus: "true"

- group: serving.kserve.io
  kinds: [ClusterServingRuntime, LLMInferenceServiceConfig, ServingRuntime]
  needsNoStatus: "true"

- group: metacontroller.k8s.io
  kinds: [CompositeController, DecoratorController]
  needsNoStatus: "true"

- group: caching.internal.knative.dev
  kinds: [Image]
  needsNoStatus: "true"

# Knative ships this one, and reconciles it only once encryption is turned on.
- group: networking.internal.knative.dev
  kinds: [Certificate]
  needsNoStatus: metadata.name == 'routing-serving-certs'

- group: source.toolkit.fluxcd.io
  kinds: [HelmRepository]
  needsNoStatus: spec.type == 'oci'

- group: argoproj.io
  kinds: [AppProject, CronWorkflow]
  needsNoStatus: "true"

- group: kueue.x-k8s.io
  kinds: [Cohort]
  needsNoStatus: "true"

- group: monitoring.coreos.com
  kinds: [AlertmanagerConfig, PodMonitor, Probe, PrometheusRule, ScrapeConfig, ServiceMonitor]
  needsNoStatus: "true"

- group: opentelemetry.io
  kinds: [Instrumentation]
  needsNoStatus: "true"

- group: keda.sh
  kinds: [ClusterTriggerAuthentication, TriggerAuthentication]
  needsNoStatus: "true"

- group: "*.gatekeeper.sh"
  kinds: [Assign, AssignImage, AssignMetadata, Config, ExpansionTemplate, ModifySet, SyncSet]
  needsNoStatus: "!status.?byPod.orValue([]).exists(p, size(p.?errors.orValue([])) > 0)"
  current: "false"

# Every Crossplane provider has these, in a group of its own. The status only counts their users.
- group: "*"
  kinds: [ClusterProviderConfig, ProviderConfig]
  needsNoStatus: apiVersion.contains('.crossplane.io/') || apiVersion.contains('.upbound.io/')

- group: secrets-store.csi.x-k8s.io
  kinds: [SecretProviderClass]
  needsNoStatus: "true"

- group: cilium.io
  kinds: [CiliumClusterwideNetworkPolicy, CiliumNetworkPolicy]
  needsNoStatus: "true"

- group: metallb.io
  kinds: [IPAddressPool]
  needsNoStatus: "true"

- group: postgresql.cnpg.io
  kinds: [Pooler, ScheduledBackup]
  needsNoStatus: "true"

- group: velero.io
  kinds: [VolumeSnapshotLocation]
  needsNoStatus: "true"

- group: kyverno.io
  kinds: [CleanupPolicy, ClusterCleanupPolicy]
  needsNoStatus: "true"

- group: configuration.konghq.com
  kinds: [KongClusterPlugin, KongPlugin]
  needsNoStatus: "true"

# Argo

- group: argoproj.io
  kinds: [Application]
  current: >-
    status.health.status == 'Healthy' && status.sync.status == 'Synced' && !has(self.operation) &&
    !status.?conditions.orValue([]).exists(c, c.type.endsWith('Error'))

- group: argoproj.io
  kinds: [Rollout]
  inProgress: >-
    has(spec.workloadRef) &&
    metadata.annotations['rollout.argoproj.io/workload-generation'] != status.?workloadObservedGeneration.orValue('')
  # Before version 1.0 there was no phase.
  current: >-
    has(status.phase) ? status.phase == 'Healthy' :
    status.updatedReplicas >= spec.?replicas.orValue(1) && status.availableReplicas >= status.updatedReplicas &&
    (has(spec.strategy.blueGreen) ?
    status.blueGreen.activeSelector == status.currentPodHash && status.?stableRS.orValue(status.currentPodHash) == status.currentPodHash :
    status.?stableRS.or(status.?canary.?stableRS).orValue('') == status.currentPodHash && status.replicas == status.updatedReplicas) &&
    !has(status.pauseConditions) &&
    !status.?conditions.orValue([]).exists(c, c.type == 'InvalidSpec' || c.reason in ['RolloutAborted', 'ProgressDeadlineExceeded'])

# A step or a measurement may fail in a run that succeeds.
- group: argoproj.io
  kinds: [AnalysisRun, Experiment, Workflow]
  failed: status.phase in ['Failed', 'Error']
  current: status.phase in ['Succeeded', 'Successful']

# Argo Events writes no summary of its conditions.
- group: argoproj.io
  kinds: [EventBus, EventSource, Sensor]
  current: status.conditions.exists(c, c.type == 'Deployed') && status.conditions.all(c, c.status == 'True')

# Batch and machine learning

- group: kueue.x-k8s.io
  kinds: [Workload]
  failed: status.conditions.exists(c, c.type == 'Finished' && c.status == 'True' && c.reason == 'Failed')
  current: >-
    status.conditions.exists(c, c.status == 'True' && (c.type == 'Admitted' || c.type == 'Finished' && c.reason == 'Succeeded')) &&
    !status.conditions.exists(c, c.type == 'Evicted' && c.status == 'True')

- group: "*kubeflow.org"
  kinds: [Notebook, Tensorboard]
  current: status.readyReplicas > 0

# Their conditions are a history, in which Running and Restarting may stay True.
- group: "*kubeflow.org"
  kinds: [Experiment, JAXJob, MPIJob, PaddleJob, PyTorchJob, TFJob, TrainJob, XGBoostJob]
  failed: status.conditions.exists(c, c.type == 'Failed' && c.status == 'True')
  current: status.conditions.exists(c, c.type in ['Succeeded', 'Complete'] && c.status == 'True')

- group: jobset.x-k8s.io
  kinds: [JobSet]
  failed: status.conditions.exists(c, c.type == 'Failed' && c.status == 'True')
  current: status.conditions.exists(c, c.type == 'Completed' && c.status == 'True')

# A streaming application never completes, so one that runs with its executors is ready.
- group: sparkoperator.k8s.io
  kinds: [SparkApplication]
  failed: status.applicationState.state == 'FAILED'
  current: >-
    status.applicationState.state == 'COMPLETED' ||
    status.applicationState.state == 'RUNNING' &&
    size(status.executorState.filter(name, status.executorState[name] == 'RUNNING')) >=
    (spec.?dynamicAllocation.?enabled.orValue(false) ||
    spec.?sparkConf.orValue({}).exists(name, name.endsWith('dynamicAllocation.enabled') && spec.sparkConf[name] == 'true') ?
    1 : spec.?executor.?instances.orValue(1))

- group: sparkoperator.k8s.io
  kinds: [ScheduledSparkApplication]
  current: status.scheduleState == 'Scheduled'

# After a rollback the job runs, but not as the spec says.
- group: flink.apache.org
  kinds: [FlinkDeployment, FlinkSessionJob]
  idle: spec.job.state == 'suspended'
  idleSays: is suspended
  inProgress: status.lifecycleState != 'STABLE'

# Its state stays ready, and an available worker only runs. Versions with no stateTransitionTimes count no ready ones.
- group: ray.io
  kinds: [RayCluster]
  current: >-
    status.state == 'ready' &&
    status.?readyWorkerReplicas.orValue(has(status.stateTransitionTimes) ? 0 : status.?availableWorkerReplicas.orValue(0)) >=
    status.?desiredWorkerReplicas.orValue(0) &&
    !status.?conditions.orValue([]).exists(c, c.type == 'HeadPodReady' && c.status != 'True' || c.type == 'ReplicaFailure' && c.status == 'True')

- group: ray.io
  kinds: [RayJob]
  failed: status.jobDeploymentStatus in ['Failed', 'ValidationFailed'] || status.jobDeploymentStatus == 'Complete' && status.jobStatus == 'FAILED'
  current: status.jobStatus == 'SUCCEEDED'

# Databases and storage

# Its other conditions are about backups.
- group: postgresql.cnpg.io
  kinds: [Cluster]
  current: >-
    status.phase == 'Cluster in healthy state' && status.readyInstances >= spec.?instances.orValue(1) &&
    !status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status != 'True')

- group: postgres-operator.crunchydata.com
  kinds: [PostgresCluster]
  current: >-
    size(status.instances) >= size(spec.instances) &&
    status.instances.all(i, i.readyReplicas >= i.replicas && i.updatedReplicas >= i.replicas) &&
    spec.instances.all(wanted, status.instances.exists(i,
    wanted.?name.orValue('') in ['', i.name] && i.readyReplicas >= wanted.?replicas.orValue(1))) &&
    (!has(spec.proxy) || status.?proxy.?pgBouncer.?readyReplicas.orValue(0) >= spec.proxy.?pgBouncer.?replicas.orValue(1))

# Their conditions are a history of states, all of them True.
- group: "*.percona.com"
  kinds: [PerconaPGCluster, PerconaServerMongoDB, PerconaServerMySQL, PerconaXtraDBCluster]
  current: status.state == 'ready'

- group: minio.min.io
  kinds: [Tenant]
  current: status.currentState == 'Initialized' && status.?healthStatus.orValue('green') == 'green'

# Its conditions keep Progressing beside Ready.
- group: ceph.rook.io
  kinds: [CephCluster]
  current: status.phase in ['Ready', 'Connected'] && status.ceph.health == 'HEALTH_OK'

# The Kafka that a pool belongs to says whether its nodes work.
- group: kafka.strimzi.io
  kinds: [KafkaNodePool]
  current: has(status.clusterId) && status.?replicas.orValue(0) == spec.replicas

# Operators and platforms

# OLM deletes old install plans, so InstallPlanMissing says nothing against what is installed.
- group: operators.coreos.com
  kinds: [Subscription]
  current: >-
    has(status.installedCSV) &&
    !status.?conditions.orValue([]).exists(c, c.status == 'True' && (c.type.endsWith('Failed') || c.type.endsWith('Unhealthy'))) &&
    (status.state == 'AtLatestKnown' || status.state == 'UpgradePending' && spec.installPlanApproval == 'Manual')

- group: operators.coreos.com
  kinds: [CatalogSource]
  current: status.connectionState.lastObservedState == 'READY'

- group: operators.coreos.com
  kinds: [OperatorGroup]
  current: has(status.namespaces) && !status.?conditions.orValue([]).exists(c, c.status == 'True')

# A sidecar has no pods of its own, and older operators count none for a DaemonSet.
- group: opentelemetry.io
  kinds: [OpenTelemetryCollector]
  needsNoStatus: spec.mode == 'sidecar'
  current: >-
    has(status.scale.statusReplicas) ?
    status.scale.statusReplicas != '0/0' && status.scale.statusReplicas.startsWith(string(status.scale.replicas) + '/') :
    spec.mode == 'daemonset' && has(status.version)

- group: templates.gatekeeper.sh
  kinds: [ConstraintTemplate]
  current: status.created && status.byPod.all(p, size(p.?errors.orValue([])) == 0)

- group: constraints.gatekeeper.sh
  current: size(status.byPod) > 0 && status.byPod.all(p, p.enforced && p.observedGeneration >= metadata.generation)

# Its controller writes observedGeneration when it has reconciled, and may write nothing else.
- group: elbv2.k8s.aws
  kinds: [TargetGroupBinding]
  current: has(status.observedGeneration) && !status.?conditions.orValue([]).exists(c, c.status == 'False')

- group: externaldns.k8s.io
  kinds: [DNSEndpoint]
  current: has(status.observedGeneration)

- group: velero.io
  kinds: [Schedule]
  current: status.phase == 'Enabled'
