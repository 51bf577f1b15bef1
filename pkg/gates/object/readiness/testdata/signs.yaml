# Objects for each general sign. objects_test.go describes the format.

- name: a CRD that declares no status
  schema: {properties: {spec: {}}}
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet/Terminating, metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}}

- name: a status that can hold nothing
  schema: {properties: {spec: {}, status: {type: object}}}
  fresh: {want: ready}
  working: {status: {}}
  broken: {want: not yet/Terminating, metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}}

- name: a CRD with no schema cannot say that there will be no status
  schema: {x-kubernetes-preserve-unknown-fields: true}
  fresh: {want: unknown/NoReadinessRule, says: it has no status}
  working: {status: Running}
  broken: {want: not yet/Unhealthy, status: Failed}

- name: a CRD that declares a status
  fresh: {want: not yet/NoStatus}
  working: {status: {conditions: [{type: Available, status: "True"}]}}
  broken: {want: not yet/ConditionNotMet, status: {conditions: [{type: Available, status: "False"}]}}
  more:
    - {want: not yet/NoStatus, status: {}}
    - {want: unknown, says: "phase: Up, Leader=True", status: {phase: Up, conditions: [{type: Leader, status: "True"}]}}
    - {want: unknown, status: {observedGeneration: 2}}

- name: generations
  fresh: {want: not yet/StaleStatus, status: {observedGeneration: -1}}
  working: {status: {observedGeneration: 2, phase: Running}}
  broken: {want: not yet/StaleStatus, status: {observedGeneration: "1", phase: Running}}
  more:
    - {want: ready, status: {observedGeneration: 1, conditions: [{type: Ready, status: "True", observedGeneration: 2}]}}
    - {want: not yet/StaleStatus, status: {observedGeneration: 2, conditions: [{type: Ready, status: "True", observedGeneration: 1}]}}
    - {want: not yet/StaleStatus, status: {phase: Running, conditions: [{type: Leader, status: "True", observedGeneration: 1}]}}
    - {want: not yet/StaleStatus, status: {observedGeneration: 1, conditions: [{type: Stalled, status: "True"}]}}

- name: printed conditions, as of Crossplane
  printed: [Synced, Ready, Offered, Denied]
  fresh: {want: not yet/ConditionMissing}
  working: {status: {conditions: [{type: Synced, status: "True"}, {type: Ready, status: "True"}]}}
  broken: {want: not yet/ConditionNotMet, status: {conditions: [{type: Synced, status: "False"}, {type: Ready, status: "True"}]}}
  more:
    - {want: not yet/ConditionMissing, says: Ready, status: {conditions: [{type: Synced, status: "True"}]}}

- name: printed conditions about parts, as of RabbitMQ
  printed: [AllReplicasReady, ReconcileSuccess]
  fresh: {want: not yet/ConditionMissing, status: {conditions: [{type: ReconcileSuccess, status: "True"}]}}
  working: {status: {conditions: [{type: AllReplicasReady, status: "True"}, {type: NoWarnings, status: "False"}, {type: ReconcileSuccess, status: "True"}]}}
  broken: {want: not yet, status: {conditions: [{type: AllReplicasReady, status: "False"}, {type: ReconcileSuccess, status: "True"}]}}

- name: a printed field
  printed: [.status.lifecycle.step]
  fresh: {want: not yet, says: has no status.lifecycle.step, status: {conditions: [{type: StorageReady, status: "True"}]}}
  working: {status: {lifecycle: {step: Serving}}}
  broken: {want: not yet/Unhealthy, status: {lifecycle: {step: CreateFailed}}}

- name: Flux's conditions
  printed: [Ready]
  fresh: {want: not yet/InProgress, status: {conditions: [{type: Reconciling, status: "True"}, {type: Ready, status: "True"}]}}
  working: {status: {conditions: [{type: Reconciling, status: "False"}, {type: Ready, status: "True"}]}}
  broken: {want: failed/Stalled, status: {conditions: [{type: Ready, status: "False"}, {type: Stalled, status: "True"}]}}

- name: Active, as of Kueue's queues
  fresh: {want: unknown, status: {pendingWorkloads: 0}}
  working: {status: {pendingWorkloads: 7, conditions: [{type: Active, status: "True", reason: Ready}]}}
  broken: {want: not yet, says: FlavorNotFound, status: {conditions: [{type: Active, status: "False", reason: FlavorNotFound}]}}
  more:
    - {want: idle, spec: {stopPolicy: HoldAndDrain}, status: {conditions: [{type: Active, status: "False", reason: Stopped}]}}

- name: conditions that are bad when True
  fresh: {want: unknown, status: {conditions: [{type: Degraded, status: "False"}]}}
  working: {status: {conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "False", reason: Degraded}, {type: HasErrors, status: "False"}]}}
  broken: {want: not yet/Unhealthy, status: {conditions: [{type: Ready, status: "True"}, {type: Degraded, status: "True"}]}}
  more:
    - {want: not yet/Unhealthy, status: {conditions: [{type: Ready, status: "True"}, {type: Failed, status: "True"}]}}
    - {want: not yet/Unhealthy, status: {conditions: [{type: Ready, status: "True"}, {type: NotReady, status: "True"}]}}
    - {want: not yet/Unhealthy, status: {conditions: [{type: Ready, status: "True"}, {type: Paused, status: "True"}]}}
    - {want: not yet/Unhealthy, status: {phase: Running, conditions: [{type: SyncError}]}}

- name: milestones block, but do not pass
  fresh: {want: unknown, status: {conditions: [{type: Initialized, status: "True"}, {type: Scheduled, status: "True"}]}}
  working: {status: {conditions: [{type: Initialized, status: "True"}, {type: DatabaseReady, status: "True"}]}}
  broken: {want: not yet/ConditionNotMet, status: {conditions: [{type: Scheduled, status: "False"}, {type: DatabaseReady, status: "True"}]}}

- name: a good part does not pass a phase that we cannot read
  fresh: {want: unknown, status: {phase: Larval, conditions: [{type: StorageReady, status: "True"}]}}
  working: {status: {phase: Larval, conditions: [{type: Ready, status: "True"}]}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "True"}, {type: StorageReady, status: "False"}]}}

- name: conditions that are beside the point
  fresh: {want: not yet, status: {conditions: [{type: Ready, status: "Unknown"}, {type: Active, status: "False"}]}}
  working: {status: {conditions: [{type: Ready, status: "True"}, {type: Active, status: "False"}, {type: LastBackupSucceeded, status: "False"}, {type: UpgradeAvailable, status: "False"}, {type: LiveMigratable, status: "False", reason: DisksNotLiveMigratable}]}}
  broken: {want: not yet, status: {conditions: [{type: Ready, status: "False", reason: Disabled}]}}
  more:
    - {want: ready, status: {conditions: [{type: Ready, status: "True"}, {type: MetricsReady, status: "False", reason: NotEnabled}]}}
    - {want: ready, status: {conditions: [{type: Ready, status: "True"}, {type: CacheReady, status: "False", severity: Info}]}}
    - {want: ready, status: {conditions: [{type: Ready, status: "True"}, {type: NodeRegistrationHealthy, status: Unknown, reason: AwaitingReconciliation}]}}
    - {want: not yet, status: {conditions: [{type: Ready, status: "True"}, {type: NodeRegistrationHealthy, status: "False"}]}}
    - {want: ready, status: {conditions: [{type: Ready, status: "True"}, {type: LicenseValid, status: "False"}]}}
    - {want: ready, status: {conditions: [{type: Ready, status: "True"}, {type: Running, status: "False", reason: Completed}]}}
    - {want: not yet, status: {conditions: [{type: Ready, status: "True"}, {type: Running, status: "False"}]}}

- name: counts of pods and of machines
  fresh: {want: not yet, says: 1 of 3, status: {pods: 3, readyPods: 1}}
  working: {status: {pods: 3, readyPods: 3}}
  broken: {want: not yet, says: 2 of 3, status: {machineCount: 3, readyMachineCount: 2}}

- name: reasons
  fresh: {want: not yet/InProgress, status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: ReplicaSetUpdated}]}}
  working: {status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}}
  broken: {want: not yet/Unhealthy, status: {conditions: [{type: Available, status: "True"}, {type: Progressing, status: "False", reason: ProgressDeadlineExceeded}]}}
  more:
    - {want: not yet/Unhealthy, status: {conditions: [{type: Complete, status: "True", reason: JobFailed}]}}
    - {want: not yet/InProgress, status: {conditions: [{type: Ready, status: "True", reason: Updating}]}}

- name: operators built on Ansible
  fresh: {want: not yet, status: {conditions: [{type: Running, status: "True", reason: Running, message: Running reconciliation}]}}
  working: {status: {conditions: [{type: Running, status: "True", reason: Successful}, {type: Failure, status: "False"}]}}
  broken: {want: not yet, status: {conditions: [{type: Running, status: "False"}, {type: Failure, status: "True"}]}}
  more:
    - {want: unknown, status: {conditions: [{type: Running, status: "True", reason: Running}]}}

- name: parents
  spec: {parentRefs: [{name: inner}, {name: outer}]}
  fresh: {want: not yet/ConditionMissing, says: shop/outer, status: {parents: [{parentRef: {name: inner}, conditions: [{type: Accepted, status: "True"}]}]}}
  working: {status: {parents: [{parentRef: {name: inner}, conditions: [{type: Accepted, status: "True"}]}, {parentRef: {name: outer}, conditions: [{type: Accepted, status: "True"}]}]}}
  broken:
    want: not yet/ConditionNotMet
    says: BackendNotFound
    status:
      parents:
        - {parentRef: {name: inner}, conditions: [{type: Accepted, status: "True"}]}
        - {parentRef: {name: outer}, conditions: [{type: Accepted, status: "True"}, {type: ResolvedRefs, status: "False", reason: BackendNotFound}]}
  more:
    - want: not yet/ConditionMissing
      spec: {parentRefs: [{name: gw}, {name: gw, namespace: edge}]}
      status: {parents: [{parentRef: {name: gw, namespace: edge}, conditions: [{type: Accepted, status: "True"}]}]}
    - want: not yet/ConditionMissing
      spec: {parentRefs: [{name: gw}]}
      status: {parents: [{parentRef: {name: gw, namespace: edge}, conditions: [{type: Accepted, status: "True", observedGeneration: 1}]}]}
    - want: ready
      spec: {parentRefs: [{name: gw}]}
      status: {parents: [{parentRef: {name: gw, namespace: edge}, conditions: [{type: Accepted, status: "True", observedGeneration: 2}]}]}

- name: ancestors
  fresh: {want: unknown, status: {ancestors: []}}
  working: {status: {ancestors: [{ancestorRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}]}}
  broken: {want: not yet, status: {ancestors: [{ancestorRef: {name: a}, conditions: [{type: Accepted, status: "True"}]}, {ancestorRef: {name: b}, conditions: [{type: Accepted, status: "False"}]}]}}

- name: a Gateway and its listeners
  printed: [Programmed]
  fresh: {want: not yet/ConditionNotMet, status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "Unknown", reason: Pending}]}}
  working: {status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}], listeners: [{name: web, conditions: [{type: Conflicted, status: "False"}, {type: Programmed, status: "True"}]}]}}
  broken: {want: not yet, says: web, status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "True"}], listeners: [{name: web, conditions: [{type: ResolvedRefs, status: "False"}]}]}}
  more:
    - {want: not yet, status: {conditions: [{type: Accepted, status: "False"}, {type: Programmed, status: "True"}]}}
    - {want: idle, status: {conditions: [{type: Accepted, status: "True"}, {type: Programmed, status: "False", reason: AddressNotAssigned}], listeners: [{name: web, conditions: [{type: Programmed, status: "False"}]}]}}
    - {want: not yet, status: {conditions: [{type: Accepted, status: "False"}, {type: Programmed, status: "False", reason: AddressNotAssigned}]}}

- name: phases
  fresh: {want: not yet/InProgress, says: Creating, status: {phase: Creating}}
  working: {status: {phase: Running}}
  broken: {want: not yet/Unhealthy, says: "Failed: out of disk", status: {phase: Failed, message: out of disk}}
  more:
    - {want: not yet, status: {phase: Ready, health: red}}
    - {want: not yet, status: {phase: Ready, databaseStatus: Provisioning}}
    - {want: not yet, status: {phase: Paused}}
    - {want: ready, status: {health: {status: Healthy}}}
    - {want: unknown, status: {stage: deployment, stageStatus: success}}

- name: flags
  fresh: {want: not yet, status: {readyToUse: false}}
  working: {status: {readyToUse: true}}
  broken: {want: not yet, status: {ready: true, failed: true}}
  more:
    - {want: ready, status: {healthy: true, active: false}}

- name: errors
  fresh: {want: unknown, status: {errors: []}}
  working: {status: {phase: Running, errors: [], error: ""}}
  broken: {want: not yet/Unhealthy, says: no quota, status: {phase: Running, failureMessage: no quota}}

- name: current and target
  fresh: {want: unknown, status: {targetVersion: v2}}
  working: {status: {phase: Running, currentVersion: v2, targetVersion: v2}}
  broken: {want: not yet, says: "v1, not v2", status: {phase: Running, currentVersion: v1, targetVersion: v2}}

- name: replicas
  schema: {properties: {status: {type: object, properties: {replicas: {}, readyReplicas: {}}}}}
  spec: {replicas: 3}
  fresh: {want: not yet, says: 0 of 3, status: {phase: Running, replicas: 3}}
  working: {status: {replicas: 3, readyReplicas: 3}}
  broken: {want: not yet, says: 2 of 3, status: {replicas: 3, readyReplicas: 2, conditions: [{type: Available, status: "True"}]}}
  more:
    - {want: not yet, status: {replicas: 3, readyReplicas: 3, updatedReplicas: 1}}
    - {want: not yet, status: {replicas: 4, readyReplicas: 3, unavailableReplicas: 1}}
    - {want: idle, spec: {replicas: 0}}

- name: a fraction
  fresh: {want: unknown, status: {ready: 0/0}}
  working: {status: {ready: 3/3}}
  broken: {want: not yet, status: {phase: Running, ready: 2/3}}

- name: parts
  fresh: {want: not yet, says: Pending, status: {phase: Ready, members: [{name: a, state: Pending}]}}
  working: {status: {phase: Ready, members: [{name: a, state: Running}], history: [{state: Failed}], lastBackup: {state: Failed}}}
  broken: {want: not yet, status: {phase: Ready, zones: {east: {conditions: [{type: Stalled, status: "True"}]}}}}
  more:
    - {want: ready, status: {ingress: [{conditions: [{type: Admitted, status: "True"}]}]}}
    - {want: not yet, status: {phase: Ready, child: {conditions: [{type: Ready, status: "False", observedGeneration: 1}]}}}

- name: a task
  kind: Restore
  fresh: {want: not yet/InProgress, status: {phase: Running}}
  working: {status: {phase: Completed, conditions: [{type: Running, status: "False"}]}}
  broken: {want: failed/ObjectFailed, status: {phase: Failed, completionTime: "2030-01-01T00:00:00Z"}}
  more:
    - {want: not yet, status: {phase: Failed}}
    - {want: not yet, spec: {schedule: "@daily"}, status: {phase: Failed, completionTime: "2030-01-01T00:00:00Z"}}

- name: stopped by its author
  fresh: {want: idle, says: is suspended, spec: {suspend: true}}
  working: {spec: {suspend: false}, metadata: {annotations: {example.com/paused: "false"}}, status: {conditions: [{type: Ready, status: "True"}]}}
  broken: {want: idle, metadata: {annotations: {example.com/paused: ""}}, status: {conditions: [{type: Ready, status: "False"}]}}
  more:
    - {want: not yet, says: Kueue, metadata: {labels: {kueue.x-k8s.io/queue-name: team}}, spec: {runPolicy: {suspend: true}}}

- name: a database that keeps the first step of its history
  fresh: {want: not yet, status: {phase: Provisioning, conditions: [{type: ProvisioningStarted, status: "True"}]}}
  working: {status: {phase: Ready, conditions: [{type: ProvisioningStarted, status: "True"}, {type: Ready, status: "True"}]}}
  broken: {want: not yet/Unhealthy, status: {phase: Critical, conditions: [{type: Ready, status: "True"}]}}

- name: a claim
  apiVersion: v1
  kind: PersistentVolumeClaim
  builtIn: true
  fresh: {want: not yet/InProgress, says: NotBound, status: {phase: Pending}}
  working: {status: {phase: Bound}}
  broken: {want: not yet, status: {phase: Lost}}

- name: kinds of Kubernetes with nothing to wait for
  apiVersion: v1
  kind: ConfigMap
  builtIn: true
  fresh: {want: ready}
  working: {}
  broken: {want: not yet/Terminating, metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}}
  more:
    - {want: ready, kind: Namespace, status: {phase: Active}}
    - {want: ready, apiVersion: batch/v1, kind: CronJob, spec: {suspend: false}, status: {}}
    - {want: idle, apiVersion: batch/v1, kind: CronJob, spec: {suspend: true}, status: {}}
    - {want: ready, apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, status: {}}
    - {want: ready, apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, status: {}}
    - {want: unknown, apiVersion: aggregated.example.com/v1, kind: Widget}

- name: a Lease, ten seconds into 2030
  apiVersion: coordination.k8s.io/v1
  kind: Lease
  builtIn: true
  fresh: {want: not yet/LeaseNotHeld}
  working: {spec: {holderIdentity: a, renewTime: "2030-01-01T00:00:00.000001Z", leaseDurationSeconds: 15}}
  broken: {want: not yet/LeaseNotHeld, spec: {holderIdentity: a, renewTime: "2030-01-01T00:00:00.000001Z", leaseDurationSeconds: 5}}
