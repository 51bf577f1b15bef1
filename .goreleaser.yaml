# The command line's archives, the checksums and the krew manifest. `make release` runs this as a snapshot, which
# needs no tag, remote or network, and sets VERSION, PLATFORMS and DOWNLOAD_URL.
version: 2
project_name: kubectl-ready

# goreleaser wants an empty folder and leaves work files in it, so hack/release moves the results to dist.
dist: bin/goreleaser

snapshot:
  version_template: "{{ .Env.VERSION }}"

# One build for each platform, because `skip` can read a variable and `targets` cannot.
builds:
  - &build
    id: linux-amd64
    targets: [linux_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/amd64") }}'
    main: ./cmd/kubectl-ready
    env: [CGO_ENABLED=0]
    # The flags of the images' programs, so that they share compiled code.
    flags: [-buildvcs=false, -trimpath]
    ldflags: ["-s -w -X ready.io/readygate/internal/version.Version={{ .Version }}"]
    mod_timestamp: "315532800" # the date of the archives' other file; builds_info.mtime has no effect
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "linux/arm64") }}'
  - <<: *build
    id: darwin-amd64
    targets: [darwin_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/amd64") }}'
  - <<: *build
    id: darwin-arm64
    targets: [darwin_arm64]
    skip: '{{ not (contains .Env.PLATFORMS "darwin/arm64") }}'
  - <<: *build
    id: windows-amd64
    targets: [windows_amd64]
    skip: '{{ not (contains .Env.PLATFORMS "windows/amd64") }}'

archives:
  - name_template: "kubectl-ready-{{ .Version }}-{{ .Os }}-{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    # Fixed, so that the same sources give the same checksums. A zip file holds no earlier date.
    builds_info: {mode: 0755, owner: root, group: root}
    files:
      - src: LICENSE
        info: {mode: 0644, owner: root, group: root, mtime: "1980-01-01T00:00:00Z"}

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/* # the chart, the image archives and their SBOMs

krews:
  - name: ready
    short_description: Wait for dependencies and see why pods are held
    description: |
      Waits until Services, ConfigMaps, webhooks and other dependencies really work.
      With readygate installed, it also shows which pods wait and why, and releases them.
    url_template: "{{ .Env.DOWNLOAD_URL }}/{{ .ArtifactName }}"
    # goreleaser writes no manifest without an index's name. Nothing is sent there.
    repository: {name: krew-index}
    skip_upload: true

release:
  disable: true

# No token is used, but without this goreleaser stops if the environment has those of two forges.
force_token: github
