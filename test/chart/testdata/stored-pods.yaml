# Waiting pods as commit eca358b injected them, with verdicts in its format. Clusters still hold such pods, so never update these.
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    ready.io/mode: scheduling
    ready.io/requires: cm:settings
    ready.io/verdict: |-
      waiting
      waiting  configmap:settings: ConfigMap settings does not exist [NotFound]
  labels:
    ready.io/gated: "true"
  name: scheduling
spec:
  containers:
  - image: app
    name: app
  restartPolicy: Always
  schedulingGates:
  - name: ready.io/dependencies
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    ready.io/mode: init
    ready.io/requires: configmap:settings
    ready.io/verdict: |-
      waiting
      waiting  configmap:settings: ConfigMap settings does not exist [NotFound]
  labels:
    ready.io/gated: "true"
  name: init
spec:
  containers:
  - image: app
    name: app
  initContainers:
  - args:
    - --keep-waiting
    image: registry.example.com/readygate/gate:0.1.0
    name: readygate
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /readygate
      name: readygate
      readOnly: true
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: readygate
      readOnly: true
  nodeName: node
  restartPolicy: Always
  volumes:
  - downwardAPI:
      items:
      - fieldRef:
          apiVersion: v1
          fieldPath: metadata.annotations['ready.io/verdict']
        path: verdict
    name: readygate
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    ready.io/on-timeout: start
    ready.io/requires: |-
      configmap:settings
      tcp:db:5432, dns:cache
      http://web/$(A) status=204
    ready.io/stable-for: 100ms
    ready.io/timeout: 1h
    ready.io/verdict: |-
      waiting
      waiting  configmap:settings: ConfigMap settings does not exist [NotFound]
      waiting  tcp:db:5432: checked inside the pod, once the rest holds [InPodCheck]
      waiting  dns:cache: checked inside the pod, once the rest holds [InPodCheck]
      waiting  http://web/$(A) status=204: checked inside the pod, once the rest holds [InPodCheck]
  labels:
    ready.io/gated: "true"
  name: network-checks
spec:
  containers:
  - image: app
    name: app
  initContainers:
  - args:
    - --timeout=1h0m0s
    - --on-timeout=start
    - --keep-waiting
    - --stable-for=100ms
    - --check=tcp:db:5432
    - --check=dns:cache
    - --check=http://web/$$(A) status=204
    image: registry.example.com/readygate/gate:0.1.0
    name: readygate
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /readygate
      name: readygate
      readOnly: true
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: readygate
      readOnly: true
  nodeName: node
  restartPolicy: Always
  volumes:
  - downwardAPI:
      items:
      - fieldRef:
          apiVersion: v1
          fieldPath: metadata.annotations['ready.io/verdict']
        path: verdict
    name: readygate
---
apiVersion: v1
kind: Pod
metadata:
  annotations:
    ready.io/mode: init
    ready.io/requires: http://web/healthz,configmap:part-of-the-url configmap:settings
    ready.io/verdict: |-
      waiting
      waiting  http://web/healthz,configmap:part-of-the-url: checked inside the pod, once the rest holds [InPodCheck]
      waiting  configmap:settings: ConfigMap settings does not exist [NotFound]
  labels:
    ready.io/gated: "true"
  name: comma-in-url
spec:
  containers:
  - image: app
    name: app
  initContainers:
  - args:
    - --keep-waiting
    - --check=http://web/healthz,configmap:part-of-the-url
    image: registry.example.com/readygate/gate:0.1.0
    name: readygate
    resources: {}
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
      readOnlyRootFilesystem: true
      runAsNonRoot: true
      seccompProfile:
        type: RuntimeDefault
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
    - mountPath: /readygate
      name: readygate
      readOnly: true
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: readygate
      readOnly: true
  nodeName: node
  restartPolicy: Always
  volumes:
  - downwardAPI:
      items:
      - fieldRef:
          apiVersion: v1
          fieldPath: metadata.annotations['ready.io/verdict']
        path: verdict
    name: readygate
