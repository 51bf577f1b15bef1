# Checked with actionlint, but never yet run on GitHub.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      # The tests unpack packages of Debian 12.
      image: buildpack-deps:bookworm-scm
      # The built-in cluster needs user namespaces and mounts, which Docker forbids by default.
      options: --privileged --init
      volumes:
        # The cluster's state, which cannot be kept on the container's own overlay file system.
        - /var/tmp
        # The runner's conda, with which hack/tools fetches the pinned programs.
        - /usr/share/miniconda:/usr/share/miniconda
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # the last release is built from the history
          persist-credentials: false
      - name: Trust the checkout, and find conda
        run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          echo /usr/share/miniconda/condabin >>"$GITHUB_PATH"
      - uses: actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0
        with:
          go-version-file: go.mod
      - run: bash .ci/run
