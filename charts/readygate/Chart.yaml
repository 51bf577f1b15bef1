apiVersion: v2
name: readygate
description: Holds a pod until the things it names in one annotation really work.
type: application
version: 0.2.0
appVersion: "0.2.0"
kubeVersion: ">=1.30.0-0"
keywords: [dependencies, init-container, readiness, webhook]
annotations:
  artifacthub.io/license: Apache-2.0
  artifacthub.io/category: integration-delivery
  artifacthub.io/crds: |
    - kind: ReadyPolicy
      version: v1alpha1
      name: readypolicies.ready.io
      displayName: Ready policy
      description: Gives requirements to pods of one namespace that you cannot annotate.
    - kind: ClusterReadyPolicy
      version: v1alpha1
      name: clusterreadypolicies.ready.io
      displayName: Cluster ready policy
      description: A ReadyPolicy for every namespace that it selects.
    - kind: ReadyRecord
      version: v1alpha1
      name: readyrecords.ready.io
      displayName: Ready record
      description: Written by readygate, to remember that a workload's requirement was met.
