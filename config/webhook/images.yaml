# Lets an overlay's `images` reach the gate's images, which are environment variables of the injector.
images:
  - kind: Deployment
    path: spec/template/spec/containers[]/env[]/value
