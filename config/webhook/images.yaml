# Lets an overlay's `images` reach the gate's image, which is an environment variable of the injector.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
