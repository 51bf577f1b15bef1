apiVersion: v1
kind: Pod
metadata:
  name: shop
  annotations:
    ready.io/requires: service:db
spec:
  containers:
    - name: shop
      image: local.test/busybox:1
      args: [-c, "nc db 5432 </dev/null && sleep inf"]
