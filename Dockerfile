# docker build --target injector --tag registry.example.com/readygate/injector:0.1.0 .
# docker build --target gate --tag registry.example.com/readygate/gate:0.1.0 .
# docker build --target gate-protocols --tag registry.example.com/readygate/gate-protocols:0.1.0 .
# docker build --target kubectl-ready --tag registry.example.com/readygate/kubectl-ready:0.1.0 .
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

FROM scratch AS gate
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/gate /gate
USER 65532:65532
ENTRYPOINT ["/gate"]

FROM scratch AS gate-protocols
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/gate-protocols /gate-protocols
USER 65532:65532
ENTRYPOINT ["/gate-protocols"]

FROM scratch AS kubectl-ready
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/kubectl-ready /kubectl-ready
USER 65532:65532
ENTRYPOINT ["/kubectl-ready"]

FROM scratch AS injector
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/injector /injector
USER 65532:65532
ENTRYPOINT ["/injector"]
