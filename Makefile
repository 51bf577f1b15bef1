# Variables: K8S=1.30.3 or K8S=/folder/of/programs, CONTEXT=name, REGISTRY=host/path, PLATFORMS=linux/amd64,..., RUN=TestName, VERBOSE=1,
# CASES=start,gate, SCALE=0.1, SEED=2, INSTALLS=4, ROUNDS=100, RACE=apart, DOWNLOAD_URL=https://host/path,
# SOURCE_URL=https://host/repository, REVISION=commit
# One setting for every build, so that all share compiled code.
export CGO_ENABLED := 0
export K8S CONTEXT REGISTRY PLATFORMS DOWNLOAD_URL SOURCE_URL REVISION RUN VERBOSE CASES SCALE SEED

# Packages that start a kubelet. They run one at a time, and after the others.
KUBELET_TESTS := /test/(cluster|e2e)$$
# Packages whose tests run under the race detector.
RACE_TESTS := ./cmd/gate ./pkg/gates/... \
	$(addprefix ./internal/,cluster drivers engine/... gate injector/... netcheck query/... wait)
# Those that RACE=apart leaves to test-race. The drivers' test of memory must also see the normal build.
RACE_ONLY := $(filter-out ./internal/drivers,$(RACE_TESTS))
GO_TEST = go run ./hack/noskip -count=1 -vet=off -timeout=20m -run="$$RUN"

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help demo test test-unit test-race race-build test-e2e test-faults test-large test-cert-manager test-dockerfile lint apidiff \
	generate recording tools bench bench-publish cluster-up cluster-down images release push clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  make %-18s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

demo: ## Watch a pod fail without the annotation, and succeed with it
	@echo "Building the demo (the first build takes minutes)"
	@go run ./test/demo

test: test-unit test-e2e ## Run test-unit and test-e2e; a skipped test fails

test-unit: ## Run the unit tests and those against a real API server
	$(GO_TEST) $$(go list -e ./... | grep -Ev '$(KUBELET_TESTS)' $(if $(filter apart,$(RACE)),| grep -Fxv "$$(go list $(RACE_ONLY))"))

test-race: race-build ## Run the concurrent packages' tests under the race detector
	CGO_ENABLED=1 $(GO_TEST) -race $(RACE_TESTS)

# Instrumented code shares nothing with other builds. It is compiled apart so that GOGC speeds up only the compiler.
race-build:
	@go run ./hack/tool race
	CGO_ENABLED=1 GOGC=400 go list -race -export -test $(RACE_TESTS) >/dev/null

test-e2e: ## Run the tests on a real kubelet
	$(GO_TEST) -p=1 $(if $(CONTEXT),-skip=TestTutorial,./test/cluster) ./test/e2e

test-faults: ## Kill, restart, upgrade and reinstall things while pods wait
	$(GO_TEST) -tags=faults ./test/faults $(if $(INSTALLS),-installs=$(INSTALLS))

test-large: ## Run the races on two nodes and two API servers, and lose the leader's node
	$(GO_TEST) -tags=faults $(if $(ROUNDS),-timeout=0) ./test/large $(if $(ROUNDS),-rounds=$(ROUNDS))

test-cert-manager: ## Test the chart with cert-manager's own controllers
	cd test/certmanager && go test -count=1 ./...

test-dockerfile: ## Build the Dockerfile with buildah and compare its images with a release's
	nice -n 19 go run ./hack/dockerfile

bench: ## Measure races, speed and memory; a missed target fails
	@go test ./test/bench -vet=off -v -bench=. -benchtime=1x -timeout=0 -cases="$$CASES" -scale="$${SCALE:-1}" -seed="$${SEED:-1}"

bench-publish: ## Write the last full-scale results, of CASES or of all that have any, into docs/performance.md
	@go run ./test/bench/publish "$$CASES"

# The cache holds paths, so one shared with a checkout that has gone would lose its nolint comments.
lint: export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache
lint: ## Run actionlint, and golangci-lint, which includes go vet's checks
	lint=$$(go run ./hack/tool actionlint) && "$$lint" .github/workflows/*.yaml
	lint=$$(go run ./hack/tool golangci-lint) && "$$lint" run ./...

apidiff: ## Check that the last release's Go API in pkg still holds
	@hack/apidiff/run

generate: ## Write the CRDs, the page of reasons, and the files that derive from the chart
	go run ./hack/generate

recording: ## Record a wait on the built-in cluster, as docs/wait.svg
	@go run ./test/recording

tools: ## Fetch every program that the tests need
	@go run ./hack/tool etcd kube-apiserver kubectl helm helm3 coredns golangci-lint actionlint syft system race released \
		postgres mysqld valkey-server mongod rabbitmq-server pgbouncer pgpool mariadbd mariadb galera nutcracker

cluster-up: ## Start the built-in cluster, and install readygate unless INSTALL=no
	@go run ./hack/cluster up

cluster-down: ## Stop it and remove its state
	@go run ./hack/cluster down

images: ## Build the images into dist/images.tar, without Docker
	@go run ./hack/release images

release: ## Build the chart, images, SBOMs, command line and krew manifest into dist
	@nice -n 19 go run ./hack/release all

push: ## Push the images and the chart to REGISTRY
	@nice -n 19 go run ./hack/release push

clean: cluster-down ## Remove what the build left in the checkout
	rm -rf bin dist
