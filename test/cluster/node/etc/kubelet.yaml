apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  webhook: {enabled: false}
  x509: {clientCAFile: "${ETC}ca.crt"}
authorization: {mode: AlwaysAllow}
tlsCertFile: ${ETC}serving.crt
tlsPrivateKeyFile: ${ETC}serving.key
clusterDNS: ["${FIRST_NODE_IP}"]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/flex

# Cgroups, sysctls and limits are the host's.
featureGates: {KubeletInUserNamespace: true, ${ALPHA_GATES}}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: 0

# Images cannot be pulled again, and tests run many pods at once.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
maxPods: 1000
kubeAPIQPS: 1000
kubeAPIBurst: 2000
eventRecordQPS: 500
eventBurst: 1000
