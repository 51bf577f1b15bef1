version: "2"
run:
  tests: true
  build-tags:
    - faults
linters:
  default: standard
  enable:
    - contextcheck
    - exhaustive
    - loggercheck
    - nilerr
    - noctx
    - nolintlint
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
