# make test-drivers    real drivers, frameworks and cqlsh; ARGS='-k rust' passes flags to pytest
# make lint-drivers    check their programs with each language's formatter and linter
# make format-drivers  lay those programs out

DRIVERS := tests/drivers
DRIVERS_BUILD := $(abspath $(BUILD))/drivers
DRIVERS_RUST := $(DRIVERS_BUILD)/rust/debug/stationdb-driver-test
DRIVERS_GO := $(DRIVERS_BUILD)/gocql1 $(DRIVERS_BUILD)/gocql2
DRIVERS_JAVA := $(DRIVERS_BUILD)/java/classpath
DRIVERS_NODE := $(DRIVERS)/node/node_modules/.package-lock.json
DRIVERS_LINTS := $(addprefix lint-drivers-,rust java go node)

DRIVERS_CARGO := cd $(DRIVERS)/rust && CARGO_TARGET_DIR=$(DRIVERS_BUILD)/rust cargo
DRIVERS_MAVEN := MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn --batch-mode \
	--file $(DRIVERS)/java/pom.xml -Doutput=$(DRIVERS_BUILD)/java --no-transfer-progress
DRIVERS_BIOME := cd $(DRIVERS)/node && node_modules/.bin/biome

.PHONY: deps-drivers test-drivers lint-drivers format-drivers $(DRIVERS_LINTS)

# Debian's Rust and Go are too old for these drivers, so they and Node are only looked for.
deps-drivers:
	@scripts/install-packages $(PACKAGES) openjdk-17-jdk-headless maven
	@for tool in cargo go npm; do \
		command -v $$tool >/dev/null || { echo "Install $$tool: see docs/testing.md" >&2; exit 1; }; \
	done

test-drivers: deps-drivers
	@$(MAKE) $(DRIVERS_RUST) $(DRIVERS_JAVA) $(DRIVERS_GO) $(DRIVERS_NODE) $(SANITIZE)/stationdb \
		$(VENV)/test.installed $(VENV)/drivers.installed
	STATIONDB=$(SANITIZE)/stationdb DRIVERS_BUILD=$(DRIVERS_BUILD) \
		$(VENV)/bin/pytest --numprocesses=auto --dist=worksteal $(DRIVERS) $(ARGS)

$(DRIVERS_RUST): $(wildcard $(DRIVERS)/rust/Cargo.* $(DRIVERS)/rust/src/*)
	$(DRIVERS_CARGO) build --quiet --locked
	@touch $@

$(DRIVERS_GO): $(DRIVERS_BUILD)/gocql%: $(wildcard $(DRIVERS)/gocql/*)
	go build -C $(DRIVERS)/gocql -tags version$* -o $@
	@touch $@

$(DRIVERS_JAVA): $(DRIVERS)/java/pom.xml $(wildcard $(DRIVERS)/java/src/*/*.java)
	$(DRIVERS_MAVEN) --quiet compiler:compile dependency:build-classpath -Dmdep.outputFile=$@
	@touch $@

$(DRIVERS_NODE): $(DRIVERS)/node/package-lock.json
	cd $(DRIVERS)/node && npm ci --no-audit --no-fund

# The Python programs are left to `make lint`.
lint-drivers: deps-drivers
	@$(MAKE) --keep-going --output-sync=target $(DRIVERS_LINTS)

lint-drivers-rust:
	$(DRIVERS_CARGO) fmt --check
	$(DRIVERS_CARGO) clippy --quiet --locked -- --deny warnings

lint-drivers-java:
	$(DRIVERS_MAVEN) spotless:check checkstyle:check

lint-drivers-go:
	! gofmt -d $(DRIVERS)/gocql 2>&1 | grep ''
	go vet -C $(DRIVERS)/gocql -tags version1
	go vet -C $(DRIVERS)/gocql -tags version2

lint-drivers-node: $(DRIVERS_NODE)
	$(DRIVERS_BIOME) ci --error-on-warnings

format-drivers: deps-drivers $(DRIVERS_NODE)
	$(DRIVERS_CARGO) fmt
	$(DRIVERS_MAVEN) --quiet spotless:apply
	gofmt -w $(DRIVERS)/gocql
	$(DRIVERS_BIOME) format --write
