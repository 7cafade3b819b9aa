LINT_VERSION := v2.15.0
LINT := bin/golangci-lint-$(LINT_VERSION)

VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
DATE := $(shell git log -1 --format=%cI 2>/dev/null || echo unknown)
LDFLAGS := -s -w -X main.version=$(VERSION) -X main.dateBuilt=$(DATE)
BUILD := CGO_ENABLED=0 go build -ldflags '$(LDFLAGS)'
PLATFORMS := linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
SHA256 := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

need = @command -v $(1) >/dev/null || { echo "$(1) is missing: install $(2)" >&2; exit 1; }

BENCH ?= .

.PHONY: build demo test-quick test test-vendors chaos chaos-race chaos-heavy chaos-sinks chaos-pairs chaos-java chaos-oldest bench lint check-deploy docs dist clean go java

build: go
	$(BUILD) -o bin/benthos-jms ./cmd/benthos-jms

demo: java build
	@tests/demo/run

# Under -race these would take ten times as long, and they start no goroutine.
HISTORIES := ./internal/client/epoch ./internal/client/claims ./internal/client/token/register
# These need servers or Java. The longest goes first, and the others run beside it one after another.
SERVED := ./tests/integration ./tests/chaos ./internal/transport/jvm ./internal/selector
TESTED = $(shell go list -f '{{if or .TestGoFiles .XTestGoFiles}}.{{slice .ImportPath (len .Module.Path)}}{{end}}' ./...)
QUICK = $(filter-out $(HISTORIES) $(SERVED) ./tests/bench,$(TESTED))

# A program that is built with -race would otherwise sleep for a second as it exits.
test-quick test: export GORACE := atexit_sleep_ms=0
test-quick: build
	bin/benthos-jms lint ./config/...
	bin/benthos-jms test ./config/...
	go test -count=1 $(HISTORIES)
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -race -count=1 -p 4 $(QUICK)

# A test with a server waits for most of its time, so it takes about twelve at once to fill two cores.
test: test-quick java
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -race -count=1 -p 2 -parallel 12 -timeout 30m $(SERVED)

# This fetches IBM's and Solace's clients into Maven's cache. Running it accepts their licences.
test-vendors: java build
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -tags vendors -v -count=1 ./tests/vendors

# Each run draws a seed, for the ledger's random histories and the schedules of faults. SEED=N replays a run.
chaos chaos-race chaos-sinks chaos-pairs chaos-java chaos-oldest: SEED := $(or $(SEED),$(shell od -An -N4 -tu4 /dev/urandom | tr -d ' '))
chaos: java build
	go test $(HISTORIES) ./internal/client/engine -count=1 -timeout 30m -rapid.seed $(SEED) -rapid.checks 20000
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -tags heavy ./tests/chaos -v -count=1 -timeout 60m -size full -seed $(SEED) -skip 'TestSinks|TestPairs|TestJava'
	$(MAKE) chaos-race chaos-heavy chaos-sinks chaos-pairs chaos-java chaos-oldest SEED=$(SEED)

# This is a short run on a binary that was built with -race, which needs cgo.
chaos-race: go java
	CGO_ENABLED=1 go build -race -o bin/benthos-jms-race ./cmd/benthos-jms
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms-race go test ./tests/chaos -v -count=1 -timeout 30m -size short -seed $(SEED)

# The tag adds the long and heavy tests, and widens some others. RUN=PATTERN runs a part.
chaos-heavy: java build
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -tags heavy -race -count=1 -parallel 8 -timeout 60m -run '$(RUN)' ./tests/integration

# SINKS=kafka or SINKS=postgres/split runs a part.
chaos-sinks: java build
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test ./tests/chaos -v -count=1 -timeout 60m -size full -seed $(SEED) -run 'TestSinks/$(SINKS)'

# PAIRS=outbox or PAIRS=kafka-to-artemis/join runs a part. Each pair has two servers or more, so only three run at once.
chaos-pairs: java build
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test ./tests/chaos -v -count=1 -parallel 3 -timeout 60m -size full -seed $(SEED) -run 'TestPairs/$(PAIRS)'

# PROVIDERS=openmq or PROVIDERS=artemis_core/join runs a part.
chaos-java: java build
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test ./tests/chaos -v -count=1 -timeout 30m -size full -seed $(SEED) -run 'TestJava/$(PROVIDERS)'

# This holds Artemis 2.19 and Classic 5.15 to the contract, the message matrix and the brokers' faults, over their own protocols.
chaos-oldest: export JMS_TEST_OLDEST := 1
chaos-oldest: java build
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -race -count=1 -parallel 12 -run 'TestContract|TestMatrix|TestSupportTable' -skip 'Puller|HungClient' ./tests/integration
	JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test ./tests/chaos -v -count=1 -timeout 30m -size each -seed $(SEED) -run 'TestFaults|TestExactlyOnce'

# BENCH=Peers, Orders, Features, Targets, Token, Latency, Variations, Java or WaitingClients runs a part.
# So does each comparison of Sinks, such as Sinks/kafka/camel or Sinks/kafka/avro, and each target of Poison, such as Poison/artemis.
# BENCH=Against JMS_BENCH_OTHER=PATH compares with another build.
bench: java build
	cd tests/bench && JMS_TEST_BINARY=$(CURDIR)/bin/benthos-jms go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h $(BENCHFLAGS)

lint: $(LINT)
	go vet -tags heavy ./...
	$(LINT) run

check-deploy: go
	$(call need,micromamba,micromamba)
	$(call need,systemd-analyze,systemd)
	tests/deploy/check

docs: go
	go test ./cmd/benthos-jms -run 'TestSupportPageIsCurrent|TestGenerated' -update

# Git writes both kinds of archive, so this needs neither tar nor zip.
dist: go
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/} binary=dist/benthos-jms format=tar.gz; \
		if [ $$os = windows ]; then binary=$$binary.exe format=zip; fi; \
		name=benthos-jms_$(VERSION)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -o $$binary ./cmd/benthos-jms; \
		git archive -o dist/$$name.$$format --prefix=$$name/ --add-file=$$binary HEAD LICENSE README.md CHANGELOG.md CONTRIBUTING.md config docs resources; \
		rm $$binary; \
	done
	cd dist && $(SHA256) benthos-jms_* >SHA256SUMS

clean:
	rm -rf bin dist tests/brokers/target tests/brokers/*/target tests/vendors/target

$(LINT): | go
	GOBIN=$(CURDIR)/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

go:
	$(call need,go,Go 1.26 or later)

java:
	$(call need,javac,a JDK (version 17 or later))
	$(call need,mvn,Apache Maven)
