# make test-examples    the pytest, JUnit and Go examples, as a user would run them
# make lint-examples    check them with each language's formatter and linter
# make format-examples  lay them out

EXAMPLES_PATH := PATH="$(abspath $(BUILD)):$$PATH"
EXAMPLES_MAVEN := MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn --batch-mode \
	--file examples/java/pom.xml -Doutput=$(abspath $(BUILD))/examples --no-transfer-progress
EXAMPLES_TESTS := $(addprefix test-examples-,python go java)

.PHONY: deps-examples test-examples lint-examples format-examples $(EXAMPLES_TESTS)

deps-examples:
	@scripts/install-packages $(PACKAGES) openjdk-17-jdk-headless maven
	@command -v go >/dev/null || { echo "Install go: see docs/testing.md" >&2; exit 1; }

test-examples: deps-examples
	@$(MAKE) --keep-going --output-sync=target $(EXAMPLES_TESTS)

test-examples-python: $(BUILD)/stationdb $(VENV)/test.installed
	$(EXAMPLES_PATH) $(VENV)/bin/pytest examples/python tests/examples

test-examples-go: $(BUILD)/stationdb
	$(EXAMPLES_PATH) go test -C examples/go -count=1

test-examples-java: $(BUILD)/stationdb
	$(EXAMPLES_PATH) $(EXAMPLES_MAVEN) test

# The Python is left to `make lint`.
lint-examples: deps-examples
	! gofmt -d examples/go 2>&1 | grep ''
	go vet -C examples/go
	$(EXAMPLES_MAVEN) spotless:check checkstyle:check

format-examples: deps-examples
	gofmt -w examples/go
	$(EXAMPLES_MAVEN) --quiet spotless:apply
