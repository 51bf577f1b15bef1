# A tag such as v0.2.0 publishes the images and the chart to ghcr.io/OWNER/readygate, and the contents of dist as a
# GitHub release. Checked with actionlint, but never yet run on GitHub.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Compare the tag with the chart
        run: |
          for line in "version: ${GITHUB_REF_NAME#v}" "appVersion: \"${GITHUB_REF_NAME#v}\""; do
            if ! grep -Fxq "$line" charts/readygate/Chart.yaml; then
              echo "::error::For the tag $GITHUB_REF_NAME, Chart.yaml must have the line $line"
              exit 1
            fi
          done

  ci:
    needs: version
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      SOURCE_URL: ${{ github.server_url }}/${{ github.repository }}
      REVISION: ${{ github.sha }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - uses: actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0
        with:
          go-version-file: go.mod
          cache: false # a release takes nothing that another run has compiled
      - name: Build
        run: make release DOWNLOAD_URL="$SOURCE_URL/releases/download/$GITHUB_REF_NAME"
      - name: Push the images and the chart
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          make push REGISTRY="ghcr.io/${GITHUB_REPOSITORY_OWNER,,}"
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --title "readygate ${GITHUB_REF_NAME#v}" \
            --notes "The changes and the upgrade steps are in [CHANGELOG.md]($SOURCE_URL/blob/$GITHUB_REF_NAME/CHANGELOG.md)."
