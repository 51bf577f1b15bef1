# Generated from charts/readygate by "make generate".
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: readygate
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
value: 1000000000
description: For readygate's injector, which must find a node before the pods that wait for it.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: readygate
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: readygate
      app.kubernetes.io/instance: "readygate"
      app.kubernetes.io/component: injector
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: readygate
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
automountServiceAccountToken: false
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
  name: clusterreadypolicies.ready.io
spec:
  group: ready.io
  names:
    kind: ClusterReadyPolicy
    listKind: ClusterReadyPolicyList
    plural: clusterreadypolicies
    singular: clusterreadypolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.requires
      name: Requires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ClusterReadyPolicy adds requirements to new pods of the namespaces
          that it selects, which must also have the label ready.io/policies=enabled.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ClusterReadyPolicySpec is that of a ReadyPolicy, for many
              namespaces. A namespace's own policies overrule its settings.
            properties:
              mode:
                description: Mode is init or scheduling.
                type: string
              namespaceSelector:
                description: NamespaceSelector chooses among the namespaces that have
                  the label ready.io/policies=enabled. An empty one chooses all of
                  those.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              onTimeout:
                description: OnTimeout is fail or start.
                type: string
              podSelector:
                description: PodSelector chooses the pods. An empty one chooses all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              requires:
                description: Requires lists requirements, written as in the annotation
                  ready.io/requires.
                items:
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              stableFor:
                anyOf:
                - type: integer
                - type: string
                description: 'StableFor is how long all requirements must hold without
                  a break: a duration, or seconds.'
                x-kubernetes-int-or-string: true
              timeout:
                anyOf:
                - type: integer
                - type: string
                description: Timeout is a duration, or seconds. 0 is for ever.
                x-kubernetes-int-or-string: true
            required:
            - namespaceSelector
            - podSelector
            - requires
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
  name: readypolicies.ready.io
spec:
  group: ready.io
  names:
    kind: ReadyPolicy
    listKind: ReadyPolicyList
    plural: readypolicies
    singular: readypolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.requires
      name: Requires
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ReadyPolicy adds requirements to new pods of its namespace, which
          must have the label ready.io/policies=enabled.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ReadyPolicySpec says which pods wait, and for what. A pod's
              own annotations add to the requirements, and overrule the rest.
            properties:
              mode:
                description: Mode is init or scheduling.
                type: string
              onTimeout:
                description: OnTimeout is fail or start.
                type: string
              podSelector:
                description: PodSelector chooses the pods. An empty one chooses all.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              requires:
                description: Requires lists requirements, written as in the annotation
                  ready.io/requires.
                items:
                  type: string
                maxItems: 64
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              stableFor:
                anyOf:
                - type: integer
                - type: string
                description: 'StableFor is how long all requirements must hold without
                  a break: a duration, or seconds.'
                x-kubernetes-int-or-string: true
              timeout:
                anyOf:
                - type: integer
                - type: string
                description: Timeout is a duration, or seconds. 0 is for ever.
                x-kubernetes-int-or-string: true
            required:
            - podSelector
            - requires
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
  name: readyrecords.ready.io
spec:
  group: ready.io
  names:
    kind: ReadyRecord
    listKind: ReadyRecordList
    plural: readyrecords
    singular: readyrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].name
      name: Owner
      type: string
    - jsonPath: .spec.requirement
      name: Requirement
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ReadyRecord says that a Job has completed, or a requirement with
          once=true has held, for the workload that owns the record.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: ReadyRecordSpec is what has held.
            properties:
              image:
                description: Image is that of the workload's app, in a record of a
                  requirement with image=same that lists no templates.
                type: string
              requirement:
                description: Requirement is in its canonical spelling.
                type: string
              templates:
                description: Templates are the workload's pod templates for which
                  the Job has run, oldest first.
                items:
                  description: RecordedTemplate is a pod template, with the Job that
                    ran for it.
                  properties:
                    deployed:
                      description: Deployed is when the template was last written
                        to the workload.
                      format: date-time
                      type: string
                    digest:
                      description: Digest identifies the template.
                      type: string
                    image:
                      description: Image is the app's image, which the Job ran too,
                        if the requirement has image=same.
                      type: string
                    job:
                      description: Job is empty if a person accepted the template.
                      properties:
                        argoPhases:
                          description: ArgoPhases are those in which Argo CD runs
                            the Job as a hook.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        created:
                          description: Created is missing if only an Event told of
                            the Job. Its hooks and release are then unknown.
                          format: date-time
                          type: string
                        ended:
                          description: Ended is when the Job completed or failed.
                          format: date-time
                          type: string
                        failed:
                          description: Failed is recorded only under on-failure=start.
                          type: boolean
                        helmEvents:
                          description: HelmEvents are those for which Helm runs the
                            Job as a hook.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        instance:
                          description: Instance is the Job's label app.kubernetes.io/instance.
                          type: string
                        name:
                          description: Name is the Job's.
                          type: string
                        release:
                          description: Release is the Helm release that has the Job
                            as an ordinary object.
                          type: string
                        uid:
                          description: UID is the Job's.
                          type: string
                      type: object
                  required:
                  - deployed
                  - digest
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
            required:
            - requirement
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: readygate-read-policies
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [ready.io]
    resources: [readypolicies, readyrecords]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: readygate-edit-policies
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [ready.io]
    resources: [readypolicies]
    verbs: [create, update, patch, delete, deletecollection]
  - apiGroups: [ready.io]
    resources: [readyrecords]
    verbs: [delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: readygate
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, patch]
  - apiGroups: [""]
    resources: [pods/status]
    verbs: [patch]
  - apiGroups: [apps]
    resources: [replicasets/status, statefulsets/status, daemonsets/status]
    verbs: [patch]
  - apiGroups: [batch]
    resources: [jobs/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterroles, clusterrolebindings]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
  - apiGroups: [ready.io]
    resources: [readypolicies, clusterreadypolicies]
    verbs: [get, list, watch]
  - apiGroups: [ready.io]
    resources: [readyrecords]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csidrivers]
    verbs: [get, list, watch]
  - apiGroups: [flowcontrol.apiserver.k8s.io]
    resources: [flowschemas, prioritylevelconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [ingressclasses]
    verbs: [get, list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
    verbs: [get, list, watch]
  - apiGroups: [cert-manager.io]
    resources: [certificates, certificaterequests]
    verbs: [get, list, watch]
  - apiGroups: [acme.cert-manager.io]
    resources: [orders, challenges]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [readygate]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: readygate-releases
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: readygate-aggregated
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        ready.io/aggregate-to-injector: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: readygate
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: readygate
subjects:
  - kind: ServiceAccount
    name: readygate
    namespace: "readygate-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: readygate-aggregated
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: readygate-aggregated
subjects:
  - kind: ServiceAccount
    name: readygate
    namespace: "readygate-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: readygate-view
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: view
subjects:
  - kind: ServiceAccount
    name: readygate
    namespace: "readygate-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: readygate
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [readygate]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [readygate-tls]
    verbs: [get, list, watch, update]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: readygate
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: readygate
subjects:
  - kind: ServiceAccount
    name: readygate
    namespace: "readygate-system"
---
apiVersion: v1
kind: Service
metadata:
  name: readygate
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/component: injector
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  selector:
    app.kubernetes.io/name: readygate
    app.kubernetes.io/instance: "readygate"
    app.kubernetes.io/component: injector
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
    - name: metrics
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: readygate
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: readygate
      app.kubernetes.io/instance: "readygate"
      app.kubernetes.io/component: injector
  template:
    metadata:
      labels:
        app.kubernetes.io/component: injector
        app.kubernetes.io/instance: readygate
        app.kubernetes.io/name: readygate
        app.kubernetes.io/version: 0.2.0
    spec:
      serviceAccountName: readygate
      automountServiceAccountToken: true
      priorityClassName: "readygate"
      terminationGracePeriodSeconds: 30
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: readygate
              app.kubernetes.io/instance: "readygate"
              app.kubernetes.io/component: injector
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: readygate
              app.kubernetes.io/instance: "readygate"
              app.kubernetes.io/component: injector
      containers:
        - name: injector
          image: "local.test/readygate/injector:0.2.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          args:
            - --name=readygate
            - --namespace=readygate-system
            - --release=readygate
            - --tls-mode=self-managed
            - --tls-secret=readygate-tls
            - --webhook-port=9443
            - --http-port=8080
            - --drain=5s
            - --log-level=info
            - --gate-image=$(GATE_IMAGE)
            - --protocols-image=$(PROTOCOLS_IMAGE)
            - --gate-pull-policy=IfNotPresent
            - --excluded-namespaces=readygate-system,kube-system,kube-node-lease
            - --route-delay=auto
          env:
            - name: GATE_IMAGE
              value: "local.test/readygate/gate:0.2.0"
            - name: PROTOCOLS_IMAGE
              value: "local.test/readygate/gate-protocols:0.2.0"
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef:
                  resource: limits.memory
          ports:
            - name: webhook
              containerPort: 9443
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            timeoutSeconds: 3
            failureThreshold: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: readygate
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
webhooks:
  - name: policies.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: readygate
        namespace: "readygate-system"
        path: /apply-policies
        port: 443
    failurePolicy: Fail
    timeoutSeconds: 10
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - readygate-system
        - kube-system
        - kube-node-lease
      matchLabels:
        ready.io/policies: enabled
    reinvocationPolicy: IfNeeded
  - name: pods.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: readygate
        namespace: "readygate-system"
        path: /mutate-pods
        port: 443
    failurePolicy: Fail
    timeoutSeconds: 10
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - readygate-system
        - kube-system
        - kube-node-lease
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: annotated-or-gated
        expression: >-
          (has(object.metadata) && has(object.metadata.annotations) && (size(object.metadata.annotations) > 1000 || object.metadata.annotations.exists(e, e.lowerAscii().startsWith('ready.io/'))))
          || (has(object.spec) && has(object.spec.initContainers) && (size(object.spec.initContainers) > 1000 || object.spec.initContainers.exists(e, has(e.name) && e.name.matches('^readygate(-[0-9]+)?$'))))
          || (has(object.spec) && has(object.spec.schedulingGates) && (size(object.spec.schedulingGates) > 1000 || object.spec.schedulingGates.exists(e, has(e.name) && e.name == 'ready.io/dependencies')))
  - name: probe.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: readygate
        namespace: "readygate-system"
        path: /probe
        port: 443
    failurePolicy: Ignore
    timeoutSeconds: 2
    rules:
      - apiGroups: [ready.io]
        apiVersions: [v1alpha1]
        resources: [readyrecords]
        operations: [CREATE]
        scope: Namespaced
    objectSelector:
      matchLabels:
        ready.io/probe: "readygate-system"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: readygate
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
webhooks:
  - name: mutations.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: readygate
        namespace: "readygate-system"
        path: /validate-pods
        port: 443
    failurePolicy: Fail
    timeoutSeconds: 10
    rules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - readygate-system
        - kube-system
        - kube-node-lease
    objectSelector:
      matchLabels:
        ready.io/gated: "true"
    matchConditions:
      - name: refuses-if-missed
        expression: object.metadata.?annotations[?'ready.io/requires'].orValue('').matches('(?i)on-missed')
  - name: readypolicies.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: readygate
        namespace: "readygate-system"
        path: /validate-policies
        port: 443
    failurePolicy: Fail
    timeoutSeconds: 10
    rules:
      - apiGroups: [ready.io]
        apiVersions: [v1alpha1]
        resources: [readypolicies, clusterreadypolicies]
        operations: [CREATE, UPDATE]
        scope: "*"
  - name: workloads.ready.io
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig:
      service:
        name: readygate
        namespace: "readygate-system"
        path: /validate-workloads
        port: 443
    failurePolicy: Ignore
    timeoutSeconds: 3
    rules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs, cronjobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: annotated
        expression: >-
          (has(object.metadata) && has(object.metadata.annotations) && (size(object.metadata.annotations) > 1000 || object.metadata.annotations.exists(e, e.lowerAscii().startsWith('ready.io/'))))
          || (has(object.spec) && has(object.spec.template) && has(object.spec.template.metadata) && has(object.spec.template.metadata.annotations) && (size(object.spec.template.metadata.annotations) > 1000 || object.spec.template.metadata.annotations.exists(e, e.lowerAscii().startsWith('ready.io/'))))
          || (has(object.spec) && has(object.spec.jobTemplate) && has(object.spec.jobTemplate.metadata) && has(object.spec.jobTemplate.metadata.annotations) && (size(object.spec.jobTemplate.metadata.annotations) > 1000 || object.spec.jobTemplate.metadata.annotations.exists(e, e.lowerAscii().startsWith('ready.io/'))))
          || (has(object.spec) && has(object.spec.jobTemplate) && has(object.spec.jobTemplate.spec) && has(object.spec.jobTemplate.spec.template) && has(object.spec.jobTemplate.spec.template.metadata) && has(object.spec.jobTemplate.spec.template.metadata.annotations) && (size(object.spec.jobTemplate.spec.template.metadata.annotations) > 1000 || object.spec.jobTemplate.spec.template.metadata.annotations.exists(e, e.lowerAscii().startsWith('ready.io/'))))
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: readygate-lease
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  priorityLevelConfiguration:
    name: leader-election
  matchingPrecedence: 1000
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: readygate
            namespace: "readygate-system"
      resourceRules:
        - apiGroups: [coordination.k8s.io]
          resources: [leases]
          verbs: [get, create, update]
          namespaces: ["readygate-system"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-gate-removed
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Ignore
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchLabels:
        ready.io/gated: "true"
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [UPDATE]
        scope: Namespaced
  matchConditions:
    - name: someone-else-removes-it
      expression: >-
        has(oldObject.spec.schedulingGates) && size(oldObject.spec.schedulingGates) <= 1000
        && request.userInfo.username != 'system:serviceaccount:readygate-system:readygate'
        && oldObject.spec.schedulingGates.exists(g, g.name == 'ready.io/dependencies')
        && !object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'ready.io/dependencies')
  variables:
    - name: verdict
      expression: object.metadata.?annotations[?'ready.io/verdict'].orValue('')
    - name: released
      expression: variables.verdict.matches('(?i)^\\s*ready\\s*(\\n|$)')
    - name: removedByHand
      expression: >-
        dyn(request.options).?fieldManager.orValue('') in ['kubectl-patch', 'kubectl-edit']
        && size(object.spec.?schedulingGates.orValue([])) == size(oldObject.spec.schedulingGates) - 1
    - name: requirementsHold
      expression: >-
        variables.verdict.matches('\n(ok|waiting) ') && !object.metadata.?annotations[?'ready.io/stable-for'].hasValue()
        && variables.verdict.split('\n', 1000).all(line,
        !line.matches('^(waiting|failed|# and) ') || line.endsWith('[InPodCheck]') || line.endsWith('[NotScheduled]'))
  validations:
    - message: >-
        this would remove the scheduling gate ready.io/dependencies while the pod waits for its ready.io/requires.
        Remove your own gate by its name, or apply "schedulingGates: []". To start the pod now, run kubectl ready release
      reason: Forbidden
      expression: variables.released || variables.removedByHand || variables.requirementsHold
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-labels
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [namespaces, namespaces/status, namespaces/finalize]
        operations: [CREATE, UPDATE]
        scope: "*"
  matchConditions:
    - name: sets-a-label
      expression: >-
        ['ready.io/public', 'ready.io/app-access'].exists(k, object.metadata.?labels[?k].hasValue()
        && (oldObject == null || oldObject.metadata.?labels[?k] != object.metadata.?labels[?k]))
  validations:
    - message: only someone who may change every namespace may set the labels ready.io/public and ready.io/app-access
      reason: Forbidden
      expression: "['patch', 'update'].exists(verb, authorizer.group('').resource('namespaces').check(verb).allowed())"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-ca-bundle
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:readygate-system:readygate'
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [admissionregistration.k8s.io]
        apiVersions: [v1]
        resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
        operations: [UPDATE]
        scope: Cluster
  variables:
    - name: newMetadata
      expression: dyn(object.metadata)
    - name: newHooks
      expression: "has(object.webhooks) ? dyn(object.webhooks) : dyn([])"
    - name: oldMetadata
      expression: dyn(oldObject.metadata)
    - name: oldHooks
      expression: "has(oldObject.webhooks) ? dyn(oldObject.webhooks) : dyn([])"
  validations:
    - message: readygate may change only caBundle
      reason: Forbidden
      expression: >-
        (variables.newMetadata == variables.oldMetadata || (size(variables.oldMetadata) <= 1000 && variables.newMetadata.all(k, k in ['resourceVersion', 'generation', 'managedFields'] || (k in variables.oldMetadata && variables.newMetadata[k] == variables.oldMetadata[k])) && variables.oldMetadata.all(k, k in ['resourceVersion', 'generation', 'managedFields'] || k in variables.newMetadata)))
        && size(variables.newHooks) == size(variables.oldHooks)
        && variables.newHooks.all(now, variables.oldHooks.exists(was,
        (now == was || (size(was) <= 1000 && now.all(k, k == 'clientConfig' || (k in was && now[k] == was[k])) && was.all(k, k == 'clientConfig' || k in now)))
        && (now.clientConfig == was.clientConfig || (size(was.clientConfig) <= 1000 && now.clientConfig.all(k, k == 'caBundle' || (k in was.clientConfig && now.clientConfig[k] == was.clientConfig[k])) && was.clientConfig.all(k, k == 'caBundle' || k in now.clientConfig)))))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-create
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:readygate-system:readygate'
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: "readygate-system"
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE]
        scope: Namespaced
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE]
        scope: Namespaced
  validations:
    - message: readygate may create only its own Lease and its own, opaque Secret
      reason: Forbidden
      expression: >-
        request.resource.resource == 'leases' ? object.metadata.name == 'readygate'
        : object.metadata.name == 'readygate-tls' && dyn(object).type == 'Opaque'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-records
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:readygate-system:readygate'
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [ready.io]
        apiVersions: ["*"]
        resources: [readyrecords]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  validations:
    - message: readygate may write only records that go with their owner, and hold up no deletion
      reason: Forbidden
      expression: >-
        !has(dyn(object.metadata).finalizers) && has(dyn(object.metadata).ownerReferences) && size(dyn(object.metadata).ownerReferences) == 1
        && !has(dyn(object.metadata).ownerReferences[0].blockOwnerDeletion)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-pods
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:readygate-system:readygate'
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, pods/status]
        operations: [UPDATE]
        scope: Namespaced
  variables:
    - name: newMetadata
      expression: dyn(object.metadata)
    - name: newSpec
      expression: dyn(object.spec)
    - name: newStatus
      expression: dyn(object.status)
    - name: newLabels
      expression: "has(object.metadata.labels) ? object.metadata.labels : {}"
    - name: newAnnotations
      expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"
    - name: newGates
      expression: "has(object.spec.schedulingGates) ? object.spec.schedulingGates : []"
    - name: newOtherConditions
      expression: "has(object.status.conditions) ? object.status.conditions.filter(c, !has(c.type) || c.type != 'ready.io/DependenciesReady') : []"
    - name: oldMetadata
      expression: dyn(oldObject.metadata)
    - name: oldSpec
      expression: dyn(oldObject.spec)
    - name: oldStatus
      expression: dyn(oldObject.status)
    - name: oldLabels
      expression: "has(oldObject.metadata.labels) ? oldObject.metadata.labels : {}"
    - name: oldAnnotations
      expression: "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
    - name: oldGates
      expression: "has(oldObject.spec.schedulingGates) ? oldObject.spec.schedulingGates : []"
    - name: oldOtherConditions
      expression: "has(oldObject.status.conditions) ? oldObject.status.conditions.filter(c, !has(c.type) || c.type != 'ready.io/DependenciesReady') : []"
    - name: failsHeldPod
      expression: >-
        has(object.status.phase) && object.status.phase == 'Failed' && size(variables.oldGates) <= 1000
        && variables.oldGates.exists(g, g.name == 'ready.io/dependencies')
    - name: lifts
      expression: size(variables.newGates) < size(variables.oldGates)
  validations:
    - message: readygate may change no metadata of a pod but its own annotations and label
      reason: Forbidden
      expression: >-
        (variables.newMetadata == variables.oldMetadata || (size(variables.oldMetadata) <= 1000 && variables.newMetadata.all(k, k in ['labels', 'annotations', 'resourceVersion', 'generation', 'managedFields'] || (k in variables.oldMetadata && variables.newMetadata[k] == variables.oldMetadata[k])) && variables.oldMetadata.all(k, k in ['labels', 'annotations', 'resourceVersion', 'generation', 'managedFields'] || k in variables.newMetadata)))
    - message: readygate may change only ready.io/ annotations, and only on a pod with at most 1000 annotations
      reason: Forbidden
      expression: >-
        variables.lifts || (variables.newAnnotations == variables.oldAnnotations || (size(variables.oldAnnotations) <= 1000 && variables.newAnnotations.all(k, k.startsWith('ready.io/') || (k in variables.oldAnnotations && variables.newAnnotations[k] == variables.oldAnnotations[k])) && variables.oldAnnotations.all(k, k.startsWith('ready.io/') || k in variables.newAnnotations)))
    - message: readygate may change only the label ready.io/gated
      reason: Forbidden
      expression: >-
        variables.lifts || (variables.newLabels == variables.oldLabels || (size(variables.oldLabels) <= 1000 && variables.newLabels.all(k, k == 'ready.io/gated' || (k in variables.oldLabels && variables.newLabels[k] == variables.oldLabels[k])) && variables.oldLabels.all(k, k == 'ready.io/gated' || k in variables.newLabels)))
    - message: readygate may change nothing in a pod's spec but its scheduling gate
      reason: Forbidden
      expression: >-
        (variables.newSpec == variables.oldSpec || (size(variables.oldSpec) <= 1000 && variables.newSpec.all(k, k == 'schedulingGates' || (k in variables.oldSpec && variables.newSpec[k] == variables.oldSpec[k])) && variables.oldSpec.all(k, k == 'schedulingGates' || k in variables.newSpec)))
    - message: readygate may lift only the scheduling gate ready.io/dependencies
      reason: Forbidden
      expression: >-
        variables.newGates == variables.oldGates || (size(variables.oldGates) <= 1000
        && variables.newGates == variables.oldGates.filter(g, g.name != 'ready.io/dependencies'))
    - message: readygate may change only the condition ready.io/DependenciesReady
      reason: Forbidden
      expression: >-
        variables.newOtherConditions.all(c, c in variables.oldOtherConditions)
        && variables.oldOtherConditions.all(c, c in variables.newOtherConditions)
    - message: readygate may change a pod's status only to set its condition, or to fail a pod that its scheduling gate holds
      reason: Forbidden
      expression: >-
        (variables.newStatus == variables.oldStatus || (size(variables.oldStatus) <= 1000 && variables.newStatus.all(k, k == 'conditions' || (k in ['phase', 'reason', 'message'] && variables.failsHeldPod) || (k in variables.oldStatus && variables.newStatus[k] == variables.oldStatus[k])) && variables.oldStatus.all(k, k == 'conditions' || (k in ['phase', 'reason', 'message'] && variables.failsHeldPod) || k in variables.newStatus)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-ungated
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: admissionregistration.k8s.io/v1
    kind: MutatingWebhookConfiguration
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - readygate-system
        - kube-system
        - kube-node-lease
    objectSelector: {}
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE]
        scope: Namespaced
  matchConditions:
    - name: annotated
      expression: >-
        has(object.metadata.annotations) && 'ready.io/requires' in object.metadata.annotations
        && !('kubernetes.io/config.mirror' in object.metadata.annotations)
    - name: small-enough-to-search
      expression: >-
        [dyn(object.spec.?schedulingGates.orValue([])), dyn(object.spec.?volumes.orValue([])), dyn(object.spec.?initContainers.orValue([])), dyn(object.spec.containers)]
        .all(list, size(list) <= 1000)
        && (object.spec.?initContainers.orValue([]) + object.spec.containers).all(c, size(c.?volumeMounts.orValue([])) <= 1000)
  variables:
    - name: labelled
      expression: object.metadata.?labels[?'ready.io/gated'].hasValue()
    - name: inits
      expression: object.spec.?initContainers.orValue([])
    - name: gates
      expression: variables.inits.filter(c, c.name.startsWith('readygate') && c.?volumeMounts.orValue([]).exists(m, m.mountPath == '/readygate'))
    - name: held
      expression: size(variables.gates) > 0 || object.spec.?schedulingGates.orValue([]).exists(g, g.name == 'ready.io/dependencies')
    - name: lostGate
      expression: >-
        size(variables.gates) == 0 && object.spec.?volumes.orValue([]).exists(v, v.name.matches('^readygate(-[0-9]+)?$') && has(v.downwardAPI)
        && !(variables.inits + object.spec.containers).exists(c, c.?volumeMounts.orValue([]).exists(m, m.name == v.name)))
    - name: lostCommands
      expression: >-
        variables.gates.exists(c, '--hand-over' in c.?args.orValue([])) && !variables.inits.exists(c, c.name.startsWith('readygate-exec'))
  validations:
    - message: >-
        another webhook added ready.io/requires after readygate's had been called, so the pod would start without waiting.
        Give that webhook's configuration a name that sorts before readygate, or use a ReadyPolicy
      reason: Forbidden
      expression: variables.labelled || variables.held || !params.webhooks.exists(w, w.name == 'pods.ready.io' && w.failurePolicy == 'Fail')
    - message: >-
        another webhook removed the label ready.io/gated, so the pod would never be released.
        Have that webhook add to the pod's labels and not replace them
      reason: Forbidden
      expression: variables.labelled || !variables.held
    - message: >-
        another webhook removed readygate's init container or scheduling gate, so the pod would start without waiting.
        Have that webhook add to the list and not replace it, or give its configuration a name that sorts before readygate
      reason: Forbidden
      expression: "!variables.labelled || variables.held && !variables.lostGate && !variables.lostCommands"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: readygate-workloads
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  failurePolicy: Fail
  matchConditions:
    - name: own-account
      expression: has(request.userInfo.username) && request.userInfo.username == 'system:serviceaccount:readygate-system:readygate'
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [replicasets/status, statefulsets/status, daemonsets/status]
        operations: [UPDATE]
        scope: Namespaced
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs/status]
        operations: [UPDATE]
        scope: Namespaced
  variables:
    - name: newMetadata
      expression: dyn(object.metadata)
    - name: newAnnotations
      expression: "has(object.metadata.annotations) ? object.metadata.annotations : {}"
    - name: oldMetadata
      expression: dyn(oldObject.metadata)
    - name: oldAnnotations
      expression: "has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {}"
  validations:
    - message: readygate may change only the annotation ready.io/retry of a workload
      reason: Forbidden
      expression: >-
        object.status == oldObject.status
        && (variables.newMetadata == variables.oldMetadata || (size(variables.oldMetadata) <= 1000 && variables.newMetadata.all(k, k in ['annotations', 'resourceVersion', 'generation', 'managedFields'] || (k in variables.oldMetadata && variables.newMetadata[k] == variables.oldMetadata[k])) && variables.oldMetadata.all(k, k in ['annotations', 'resourceVersion', 'generation', 'managedFields'] || k in variables.newMetadata)))
        && (variables.newAnnotations == variables.oldAnnotations || (size(variables.oldAnnotations) <= 1000 && variables.newAnnotations.all(k, k == 'ready.io/retry' || (k in variables.oldAnnotations && variables.newAnnotations[k] == variables.oldAnnotations[k])) && variables.oldAnnotations.all(k, k == 'ready.io/retry' || k in variables.newAnnotations)))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-gate-removed
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-gate-removed
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-labels
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-labels
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-ca-bundle
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-ca-bundle
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-create
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-create
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-records
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-records
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-pods
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-pods
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-ungated
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-ungated
  validationActions: [Deny]
  paramRef:
    name: readygate
    parameterNotFoundAction: Allow
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: readygate-workloads
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
spec:
  policyName: readygate-workloads
  validationActions: [Deny]
---
apiVersion: v1
kind: Secret
metadata:
  name: readygate-tls
  namespace: "readygate-system"
  labels:
    app.kubernetes.io/instance: readygate
    app.kubernetes.io/name: readygate
    app.kubernetes.io/version: 0.2.0
  annotations:
    helm.sh/hook: Post-Delete
    helm.sh/hook-weight: "-2"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded,hook-failed
