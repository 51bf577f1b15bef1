image: registry.example.com/shop/web:42
replicas: 1
command: [shop, serve]

migration:
  command: [shop, migrate]

database:
  host: db
  name: shop
  user: shop
  # A Secret of yours, with the key `password`.
  existingSecret: db

wait:
  gateImage: registry.example.com/readygate/gate-protocols:0.2.0
  kubectlReadyImage: registry.example.com/readygate/kubectl-ready:0.2.0
  # After this long an init container reports its blockers and exits, and the kubelet starts it again.
  timeout: 10m
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
