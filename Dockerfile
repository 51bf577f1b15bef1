# The targets are injector, gate, gate-protocols and kubectl-ready:
#   docker build --target injector --tag registry.example.com/readygate/injector:0.2.0 .
# With buildx, --sbom=true attaches an SBOM. Name your repository with --label org.opencontainers.image.source=URL.
ARG GO_IMAGE=golang:1.26.8

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ENV CGO_ENABLED=0
RUN mkdir /out && go run -trimpath -buildvcs=false ./hack/roots >/out/ca-certificates.crt
RUN version=$(sed -n 's/^appVersion: *//p' charts/readygate/Chart.yaml | tr -d '"\r') && \
    GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags="-s -w -X ready.io/readygate/internal/version.Version=$version" \
      -o /out/ ./cmd/injector ./cmd/gate ./cmd/gate-protocols ./cmd/kubectl-ready

FROM scratch AS base
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
USER 65532:65532
LABEL org.opencontainers.image.version="0.2.0" \
      org.opencontainers.image.licenses="Apache-2.0"

FROM base AS gate
COPY --from=build /out/gate /gate
ENTRYPOINT ["/gate"]
LABEL org.opencontainers.image.title="readygate gate" \
      org.opencontainers.image.description="The init container that holds a pod until its requirements are met."

FROM base AS gate-protocols
COPY --from=build /out/gate-protocols /gate-protocols
ENTRYPOINT ["/gate-protocols"]
LABEL org.opencontainers.image.title="readygate gate-protocols" \
      org.opencontainers.image.description="The readygate init container, with clients for databases and brokers."

FROM base AS kubectl-ready
COPY --from=build /out/kubectl-ready /kubectl-ready
ENTRYPOINT ["/kubectl-ready"]
LABEL org.opencontainers.image.title="readygate kubectl-ready" \
      org.opencontainers.image.description="The command line that waits until things in a cluster work."

FROM base AS injector
COPY --from=build /out/injector /injector
ENTRYPOINT ["/injector"]
LABEL org.opencontainers.image.title="readygate injector" \
      org.opencontainers.image.description="The webhook that adds the gate to pods, and the controller that releases them."
