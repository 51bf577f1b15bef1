# Objects for each rule of ../rules.yaml. objects_test.go describes the format.

- apiVersion: v1
  kind: Service
  builtIn: true
  spec: {type: LoadBalancer, clusterIP: 10.0.0.9}
  fresh: {want: idle, status: {loadBalancer: {}}}
  working: {status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}
  broken: {want: idle, status: {loadBalancer: {ingress: []}}}
  more:
    - {want: ready, spec: {type: ExternalName}, status: {loadBalancer: {}}}

- apiVersion: networking.k8s.io/v1
  kind: Ingress
  builtIn: true
  fresh: {want: idle, says: no address, status: {loadBalancer: {}}}
  working: {status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}}
  broken: {want: idle, status: {loadBalancer: {ingress: []}}}

- apiVersion: v1
  kind: Node
  builtIn: true
  fresh: {want: not yet}
  working: {status: {conditions: [{type: MemoryPressure, status: "False"}, {type: Ready, status: "True"}]}}
  broken: {want: not yet, says: NodeStatusUnknown, status: {conditions: [{type: Ready, status: "Unknown", reason: NodeStatusUnknown}]}}

- apiVersion: v1
  kind: PersistentVolume
  builtIn: true
  fresh: {want: not yet, status: {phase: Pending}}
  working: {status: {phase: Available}}
  broken: {want: not yet, says: Released, status: {phase: Released}}

- apiVersion: v1
  kind: ReplicationController
  builtIn: true
  spec: {replicas: 2}
  fresh: {want: not yet, status: {replicas: 0}}
  working: {status: {replicas: 2, availableReplicas: 2}}
  broken: {want: not yet, says: 1 of 2, status: {replicas: 2, availableReplicas: 1}}

- apiVersion: v1
  kind: ResourceQuota
  builtIn: true
  spec: {hard: {pods: "10"}}
  fresh: {want: not yet, status: {}}
  working: {status: {hard: {pods: "10"}, used: {pods: "10"}}}
  broken: {want: not yet, status: {hard: {pods: "2"}, used: {pods: "2"}}}
  more:
    - {want: ready, spec: {}, status: {}}

- apiVersion: autoscaling/v2
  kind: HorizontalPodAutoscaler
  builtIn: true
  fresh: {want: not yet, status: {desiredReplicas: 0}}
  working: {status: {conditions: [{type: AbleToScale, status: "True"}, {type: ScalingActive, status: "True"}, {type: ScalingLimited, status: "True", reason: TooFewReplicas}]}}
  broken: {want: not yet, says: FailedGetScale, status: {conditions: [{type: AbleToScale, status: "False", reason: FailedGetScale}]}}
  more:
    - {want: idle, status: {conditions: [{type: AbleToScale, status: "True"}, {type: ScalingActive, status: "False", reason: FailedGetResourceMetric}]}}
    - {want: not yet, status: {conditions: [{type: AbleToScale, status: "True"}, {type: ScalingActive, status: "False", reason: AmbiguousSelector}]}}

- apiVersion: policy/v1
  kind: PodDisruptionBudget
  builtIn: true
  fresh: {want: ready, status: {disruptionsAllowed: 0}}
  working: {status: {observedGeneration: 2, currentHealthy: 0, desiredHealthy: 1, conditions: [{type: DisruptionAllowed, status: "False", reason: InsufficientPods}]}}
  broken: {want: not yet, says: SyncFailed, status: {conditions: [{type: DisruptionAllowed, status: "False", reason: SyncFailed}]}}

- apiVersion: flowcontrol.apiserver.k8s.io/v1
  kind: FlowSchema
  builtIn: true
  fresh: {want: not yet, status: {}}
  working: {status: {conditions: [{type: Dangling, status: "False", reason: Found}]}}
  broken: {want: not yet, says: NotFound, status: {conditions: [{type: Dangling, status: "True", reason: NotFound}]}}

- apiVersion: certificates.k8s.io/v1
  kind: CertificateSigningRequest
  builtIn: true
  fresh: {want: not yet, status: {}}
  working: {status: {certificate: cGVt, conditions: [{type: Approved, status: "True"}]}}
  broken: {want: failed, status: {conditions: [{type: Denied, status: "True"}]}}

- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  builtIn: true
  fresh: {want: not yet, status: {attached: false}}
  working: {status: {attached: true}}
  broken: {want: not yet, says: no such disk, status: {attached: false, attachError: {message: no such disk}}}

- apiVersion: networking.istio.io/v1
  kind: VirtualService
  fresh: {want: ready}
  working: {status: {validationMessages: [{level: WARNING}]}}
  broken: {want: not yet, status: {validationMessages: [{level: ERROR, type: {code: IST0101}}]}}

- apiVersion: kubeflow.org/v1
  kind: Profile
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet, status: {conditions: [{type: Failed, message: the namespace has another owner}]}}

- apiVersion: serving.kserve.io/v1alpha1
  kind: ClusterServingRuntime
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: metacontroller.k8s.io/v1alpha1
  kind: DecoratorController
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: caching.internal.knative.dev/v1alpha1
  kind: Image
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: networking.internal.knative.dev/v1alpha1
  kind: Certificate
  printed: [Ready]
  metadata: {name: routing-serving-certs}
  fresh: {want: ready}
  working: {status: {conditions: [{type: Ready, status: "True"}]}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}
  more:
    - {want: not yet/ConditionMissing, metadata: {name: another}}

- apiVersion: source.toolkit.fluxcd.io/v1
  kind: HelmRepository
  printed: [Ready]
  spec: {type: oci}
  fresh: {want: ready}
  working: {status: {observedGeneration: -1}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}
  more:
    - {want: not yet/ConditionMissing, spec: {}}
    - {want: failed/Stalled, spec: {}, status: {conditions: [{type: Ready, status: "False"}, {type: Stalled, status: "True"}]}}

- apiVersion: argoproj.io/v1alpha1
  kind: CronWorkflow
  fresh: {want: ready}
  working: {status: {phase: Active, failed: 3, succeeded: 9}}
  broken: {want: not yet, status: {conditions: [{type: SpecError, status: "True"}]}}

- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Cohort
  fresh: {want: ready}
  working: {status: {fairSharing: {weightedShare: 0}}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: monitoring.coreos.com/v1
  kind: ServiceMonitor
  fresh: {want: ready}
  working: {status: {bindings: [{name: main, conditions: [{type: Accepted, status: "True"}]}]}}
  broken: {want: not yet, status: {bindings: [{name: main, conditions: [{type: Accepted, status: "False", reason: InvalidConfiguration}]}]}}

- apiVersion: opentelemetry.io/v1alpha1
  kind: Instrumentation
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: keda.sh/v1alpha1
  kind: TriggerAuthentication
  fresh: {want: ready}
  working: {status: {scaledobjects: worker}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: mutations.gatekeeper.sh/v1
  kind: Assign
  fresh: {want: ready}
  working: {status: {byPod: [{id: a, enforced: true}]}}
  broken: {want: not yet, status: {byPod: [{id: a, errors: [{message: bad location}]}]}}

- apiVersion: aws.upbound.io/v1beta1
  kind: ProviderConfig
  fresh: {want: ready}
  working: {status: {users: 3}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}
  more:
    - {want: not yet/NoStatus, apiVersion: example.com/v1}

- apiVersion: secrets-store.csi.x-k8s.io/v1
  kind: SecretProviderClass
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: cilium.io/v2
  kind: CiliumNetworkPolicy
  fresh: {want: ready}
  working: {status: {conditions: [{type: Valid, status: "True"}]}}
  broken: {want: not yet, status: {conditions: [{type: Valid, status: "False"}]}}

- apiVersion: metallb.io/v1beta1
  kind: IPAddressPool
  fresh: {want: ready}
  working: {status: {assignedIPv4: 0, availableIPv4: 8}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: postgresql.cnpg.io/v1
  kind: ScheduledBackup
  fresh: {want: ready}
  working: {status: {lastCheckTime: "2030-01-01T00:00:00Z"}}
  broken: {want: not yet, status: {error: no such cluster}}

- apiVersion: velero.io/v1
  kind: VolumeSnapshotLocation
  fresh: {want: ready}
  working: {status: {phase: Available}}
  broken: {want: not yet, status: {phase: Unavailable}}

- apiVersion: kyverno.io/v2
  kind: CleanupPolicy
  fresh: {want: ready}
  working: {status: {lastExecutionTime: "2030-01-01T00:00:00Z"}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False"}]}}

- apiVersion: configuration.konghq.com/v1
  kind: KongPlugin
  printed: [Programmed]
  fresh: {want: ready}
  working: {status: {conditions: [{type: Programmed, status: "True"}]}}
  broken: {want: not yet, status: {conditions: [{type: Programmed, status: "False", reason: Invalid}]}}

- apiVersion: argoproj.io/v1alpha1
  kind: Application
  fresh: {want: not yet/NoStatus}
  working: {status: {health: {status: Healthy}, sync: {status: Synced}, operationState: {phase: Failed}}}
  broken: {want: not yet, says: Degraded, status: {health: {status: Degraded}, sync: {status: Synced}}}
  more:
    - {want: not yet, status: {health: {status: Healthy}, sync: {status: Unknown}}}
    - {want: not yet, status: {health: {status: Healthy}, sync: {status: Synced}, conditions: [{type: ComparisonError}]}}

- apiVersion: argoproj.io/v1alpha1
  kind: Rollout
  spec: {replicas: 2, strategy: {canary: {}}}
  fresh: {want: not yet/NoStatus}
  working: {status: {observedGeneration: "2", phase: Healthy, replicas: 4, updatedReplicas: 2}}
  broken: {want: not yet, status: {phase: Degraded, abort: true, conditions: [{type: Available, status: "True"}, {type: Healthy, status: "False"}]}}
  more:
    - {want: not yet/StaleStatus, status: {observedGeneration: "1", phase: Healthy}}
    - {want: not yet, status: {phase: Paused}}
    - want: not yet
      metadata: {annotations: {rollout.argoproj.io/workload-generation: "5"}}
      spec: {workloadRef: {name: web}}
      status: {phase: Healthy, workloadObservedGeneration: "4"}
    - {want: ready, status: {stableRS: a, currentPodHash: a, replicas: 2, updatedReplicas: 2, availableReplicas: 2}}
    - {want: not yet, status: {stableRS: a, currentPodHash: b, replicas: 2, updatedReplicas: 2, availableReplicas: 2}}

- apiVersion: argoproj.io/v1alpha1
  kind: Workflow
  fresh: {want: not yet, status: {phase: Running}}
  working: {status: {phase: Succeeded, nodes: {first-try: {phase: Failed}}, conditions: [{type: PodRunning, status: "False"}, {type: Completed, status: "True"}]}}
  broken: {want: failed, says: child failed, status: {phase: Failed, message: child failed}}

- apiVersion: argoproj.io/v1alpha1
  kind: Sensor
  fresh: {want: not yet, status: {conditions: [{type: DependenciesProvided, status: "True"}]}}
  working: {status: {conditions: [{type: DependenciesProvided, status: "True"}, {type: Deployed, status: "True"}]}}
  broken: {want: not yet, status: {conditions: [{type: DependenciesProvided, status: "True"}, {type: Deployed, status: "False", reason: EventBusNotFound}]}}

- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  fresh: {want: not yet, says: QuotaReserved, status: {conditions: [{type: QuotaReserved, status: "False", reason: Pending}]}}
  working: {status: {conditions: [{type: QuotaReserved, status: "True"}, {type: Admitted, status: "True"}, {type: PodsReady, status: "False"}]}}
  broken: {want: failed, status: {conditions: [{type: Admitted, status: "True"}, {type: Finished, status: "True", reason: Failed}]}}
  more:
    - {want: not yet, status: {conditions: [{type: Admitted, status: "True"}, {type: Evicted, status: "True", reason: Preempted}]}}

- apiVersion: kubeflow.org/v1
  kind: Notebook
  fresh: {want: not yet, status: {readyReplicas: 0}}
  working: {status: {readyReplicas: 1, conditions: [{type: Running}, {type: Waiting, reason: PodInitializing}]}}
  broken: {want: not yet, says: ErrImagePull, status: {readyReplicas: 0, conditions: [{type: Waiting, reason: ErrImagePull}]}}
  more:
    - {want: idle, metadata: {annotations: {kubeflow-resource-stopped: "2030-01-01T00:00:00Z"}}, status: {readyReplicas: 0}}

- apiVersion: kubeflow.org/v1
  kind: PyTorchJob
  fresh: {want: not yet, status: {conditions: [{type: Created, status: "True"}, {type: Running, status: "True"}]}}
  working: {status: {conditions: [{type: Created, status: "True"}, {type: Restarting, status: "True"}, {type: Succeeded, status: "True"}]}}
  broken: {want: failed, status: {conditions: [{type: Created, status: "True"}, {type: Running, status: "False"}, {type: Failed, status: "True"}]}}

- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  fresh: {want: not yet, status: {conditions: [{type: StartupPolicyCompleted, status: "True"}]}}
  working: {status: {conditions: [{type: Completed, status: "True"}]}}
  broken: {want: failed, status: {conditions: [{type: Failed, status: "True", reason: ReachedMaxRestarts}]}}

- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: SparkApplication
  spec: {executor: {instances: 2}}
  fresh: {want: not yet, status: {applicationState: {state: SUBMITTED}}}
  working: {status: {applicationState: {state: COMPLETED}, executorState: {a: FAILED}}}
  broken: {want: failed, status: {applicationState: {state: FAILED}}}
  more:
    - {want: not yet, status: {applicationState: {state: FAILING}}}
    - {want: ready, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: RUNNING}}}
    - {want: not yet, status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING, b: PENDING}}}
    - want: ready
      spec: {executor: {instances: 2}, dynamicAllocation: {enabled: true}}
      status: {applicationState: {state: RUNNING}, executorState: {a: RUNNING}}

- apiVersion: ray.io/v1
  kind: RayCluster
  fresh: {want: not yet, status: {desiredWorkerReplicas: 2}}
  working: {status: {state: ready, desiredWorkerReplicas: 2, readyWorkerReplicas: 2, conditions: [{type: HeadPodReady, status: "True"}]}}
  broken: {want: not yet, status: {state: ready, desiredWorkerReplicas: 2, readyWorkerReplicas: 1}}
  more:
    - {want: not yet, status: {state: ready, stateTransitionTimes: {ready: "2030-01-01T00:00:00Z"}, desiredWorkerReplicas: 2, availableWorkerReplicas: 2}}
    - {want: ready, status: {state: ready, desiredWorkerReplicas: 2, availableWorkerReplicas: 2}}

- apiVersion: sparkoperator.k8s.io/v1beta2
  kind: ScheduledSparkApplication
  spec: {schedule: "@daily"}
  fresh: {want: not yet/NoStatus}
  working: {status: {scheduleState: Scheduled}}
  broken: {want: not yet, says: FailedValidation, status: {scheduleState: FailedValidation}}

- apiVersion: flink.apache.org/v1beta1
  kind: FlinkDeployment
  fresh: {want: not yet, status: {lifecycleState: DEPLOYED, jobManagerDeploymentStatus: READY, jobStatus: {state: CREATED}}}
  working: {status: {lifecycleState: STABLE, jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}}}
  broken: {want: not yet, says: ROLLED_BACK, status: {lifecycleState: ROLLED_BACK, jobManagerDeploymentStatus: READY, jobStatus: {state: RUNNING}}}
  more:
    - {want: not yet, status: {lifecycleState: STABLE, jobManagerDeploymentStatus: READY, jobStatus: {state: RESTARTING}}}
    - {want: idle, spec: {job: {state: suspended}}, status: {lifecycleState: SUSPENDED, jobManagerDeploymentStatus: MISSING}}

- apiVersion: ray.io/v1
  kind: RayJob
  fresh: {want: not yet, status: {jobDeploymentStatus: Running, jobStatus: RUNNING}}
  working: {status: {jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}}
  broken: {want: failed, status: {jobDeploymentStatus: Failed, jobStatus: FAILED}}
  more:
    - {want: not yet, status: {jobDeploymentStatus: Retrying, jobStatus: FAILED}}

- apiVersion: postgresql.cnpg.io/v1
  kind: Cluster
  spec: {instances: 3}
  fresh: {want: not yet, says: Setting up primary, status: {phase: Setting up primary, instances: 1}}
  working: {status: {phase: Cluster in healthy state, readyInstances: 3, conditions: [{type: Ready, status: "True"}, {type: ContinuousArchiving, status: "False", reason: ContinuousArchivingFailing}]}}
  broken: {want: not yet, says: 2 of 3, status: {phase: Cluster in healthy state, readyInstances: 2}}
  more:
    - {want: idle, metadata: {annotations: {cnpg.io/hibernation: "on"}}}

- apiVersion: postgres-operator.crunchydata.com/v1beta1
  kind: PostgresCluster
  spec: {instances: [{name: main, replicas: 2}]}
  fresh: {want: not yet, status: {instances: [{name: main}]}}
  working: {status: {instances: [{name: main, replicas: 2, readyReplicas: 2, updatedReplicas: 2}]}}
  broken: {want: not yet, status: {instances: [{name: main, replicas: 1, readyReplicas: 1, updatedReplicas: 1}]}}
  more:
    - want: not yet
      spec: {instances: [{name: main}], proxy: {pgBouncer: {}}}
      status: {instances: [{name: main, replicas: 1, readyReplicas: 1, updatedReplicas: 1}], proxy: {pgBouncer: {replicas: 1}}}
    - want: ready
      spec: {instances: [{name: main}], proxy: {pgBouncer: {}}}
      status: {instances: [{name: main, replicas: 1, readyReplicas: 1, updatedReplicas: 1}], proxy: {pgBouncer: {replicas: 1, readyReplicas: 1}}}

- apiVersion: pxc.percona.com/v1
  kind: PerconaXtraDBCluster
  fresh: {want: not yet, status: {state: initializing, conditions: [{type: initializing, status: "True"}]}}
  working: {status: {state: ready, conditions: [{type: initializing, status: "True"}, {type: ready, status: "True"}]}}
  broken: {want: not yet, status: {state: error, conditions: [{type: ready, status: "True"}, {type: error, status: "True"}]}}

- apiVersion: minio.min.io/v2
  kind: Tenant
  fresh: {want: not yet, status: {currentState: Provisioning MinIO Statefulset}}
  working: {status: {currentState: Initialized}}
  broken: {want: not yet, says: red, status: {currentState: Initialized, healthStatus: red}}

- apiVersion: ceph.rook.io/v1
  kind: CephCluster
  fresh: {want: not yet, status: {phase: Progressing, conditions: [{type: Progressing, status: "True"}]}}
  working: {status: {phase: Ready, ceph: {health: HEALTH_OK}, conditions: [{type: Progressing, status: "True"}, {type: Ready, status: "True"}]}}
  broken: {want: not yet, says: HEALTH_ERR, status: {phase: Ready, ceph: {health: HEALTH_ERR}}}

- apiVersion: kafka.strimzi.io/v1
  kind: KafkaNodePool
  spec: {replicas: 3}
  fresh: {want: not yet/NoStatus}
  working: {status: {clusterId: abc, replicas: 3, conditions: []}}
  broken: {want: not yet, status: {clusterId: abc, replicas: 1}}

- apiVersion: operators.coreos.com/v1alpha1
  kind: Subscription
  fresh: {want: not yet, status: {state: UpgradePending, conditions: [{type: InstallPlanPending, status: "True"}]}}
  working: {status: {state: AtLatestKnown, installedCSV: db.v1, conditions: [{type: CatalogSourcesUnhealthy, status: "False"}]}}
  broken: {want: not yet, status: {state: AtLatestKnown, installedCSV: db.v1, conditions: [{type: ResolutionFailed, status: "True"}]}}
  more:
    - {want: ready, spec: {installPlanApproval: Manual}, status: {state: UpgradePending, installedCSV: db.v1}}
    - {want: not yet, spec: {installPlanApproval: Manual}, status: {state: UpgradePending}}

- apiVersion: operators.coreos.com/v1alpha1
  kind: CatalogSource
  fresh: {want: not yet, status: {connectionState: {lastObservedState: CONNECTING}}}
  working: {status: {connectionState: {lastObservedState: READY}}}
  broken: {want: not yet, says: TRANSIENT_FAILURE, status: {connectionState: {lastObservedState: TRANSIENT_FAILURE}}}

- apiVersion: operators.coreos.com/v1
  kind: OperatorGroup
  fresh: {want: not yet/NoStatus}
  working: {status: {namespaces: [shop]}}
  broken: {want: not yet, status: {namespaces: [shop], conditions: [{type: MultipleOperatorGroup, status: "True"}]}}

- apiVersion: opentelemetry.io/v1beta1
  kind: OpenTelemetryCollector
  spec: {mode: deployment}
  fresh: {want: not yet, status: {version: 1.0.0, scale: {statusReplicas: 0/0}}}
  working: {status: {version: 1.0.0, scale: {replicas: 2, statusReplicas: 2/2}}}
  broken: {want: not yet, status: {version: 1.0.0, scale: {replicas: 2, statusReplicas: 1/2}}}
  more:
    - {want: ready, spec: {mode: sidecar}, status: {version: 1.0.0}}

- apiVersion: templates.gatekeeper.sh/v1
  kind: ConstraintTemplate
  fresh: {want: not yet/NoStatus}
  working: {status: {created: true, byPod: [{id: a}]}}
  broken: {want: not yet, status: {created: true, byPod: [{id: a, errors: [{code: ingest_error}]}]}}

- apiVersion: constraints.gatekeeper.sh/v1beta1
  kind: RequiredLabels
  fresh: {want: not yet, status: {byPod: [{enforced: true, observedGeneration: 1}]}}
  working: {status: {totalViolations: 4, byPod: [{enforced: true, observedGeneration: 2}]}}
  broken: {want: not yet, status: {byPod: [{observedGeneration: 2, errors: [{message: bad parameters}]}]}}

- apiVersion: elbv2.k8s.aws/v1beta1
  kind: TargetGroupBinding
  fresh: {want: not yet/NoStatus}
  working: {status: {observedGeneration: 2}}
  broken: {want: not yet/StaleStatus, status: {observedGeneration: 1}}

- apiVersion: externaldns.k8s.io/v1alpha1
  kind: DNSEndpoint
  fresh: {want: not yet/NoStatus}
  working: {status: {observedGeneration: 2}}
  broken: {want: not yet/StaleStatus, status: {observedGeneration: 1}}

- apiVersion: velero.io/v1
  kind: Schedule
  fresh: {want: not yet, status: {phase: New}}
  working: {status: {phase: Enabled}}
  broken: {want: not yet, says: FailedValidation, status: {phase: FailedValidation}}
