# Dependabot cannot see the programs that hack/tools pins, nor the Go version in the Dockerfile. Update those by hand.
version: 2
updates:
  - package-ecosystem: gomod
    # test/certmanager imports the main module, so a group updates both in one pull request.
    directories: [/, /test/certmanager, /hack/apidiff, /hack/controllergen]
    schedule:
      interval: weekly
    groups:
      # These are built against one another.
      kubernetes:
        patterns: ["k8s.io/*", "sigs.k8s.io/*", "github.com/cert-manager/*"]
      go:
        patterns: ["*"]
        exclude-patterns: ["k8s.io/*", "sigs.k8s.io/*", "github.com/cert-manager/*"]
  - package-ecosystem: github-actions
    directory: /
    schedule:
      interval: monthly
    groups:
      actions:
        patterns: ["*"]
