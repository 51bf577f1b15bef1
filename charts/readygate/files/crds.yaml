# Generated from internal/api by "make generate".
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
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
