# make test-dist       install what `make dist` made outside the checkout, and use it; needs root
# make e2e-emulated    tests/e2e on the other CPU's static binary, under qemu-user
# make lint-dist       the wrappers, examples, scripts and workflow, each with its usual linters
# make format-dist     lay the wrappers and examples out

EMULATED := $(STAGE)/$(FOREIGN)/emulated
STYLE := $(abspath $(BUILD))/style
STYLED := integrations examples tests/shipped
JAVA_FILES = $(shell find $(STYLED) -name '*.java' -not -path '*/target/*')
JAVA_FORMAT = java -jar $(STYLE)/format/google-java-format.jar
NODE_STYLE = $(PAGE_BIOME) $(1) --config-path=tests/history/biome.json integrations/node/src \
	$(wildcard examples/node/*.js) tests/shipped/node

.PHONY: test-dist e2e-emulated lint-dist format-dist

test-dist: dist
	@scripts/install-packages git qemu-user-static skopeo tzdata umoci
	@$(MAKE) $(VENV)/test.installed
	DIST=$(DIST) $(VENV)/bin/pytest --numprocesses=auto --dist=worksteal --timeout=600 \
		tests/shipped $(ARGS)

$(EMULATED): $(STAGE)/$(FOREIGN)/stationdb
	printf '#!/bin/sh\nexec /usr/bin/qemu-$(FOREIGN)-static %s "$$@"\n' $< >$@
	chmod +x $@

e2e-emulated:
	@scripts/install-packages $(DIST_PACKAGES) qemu-user-static
	@$(MAKE) $(EMULATED) $(VENV)/test.installed
	STATIONDB=$(EMULATED) EMULATED=1 $(VENV)/bin/pytest --numprocesses=auto --timeout=600 $(ARGS)

$(STYLE)/made: tests/shipped/java/style.xml
	$(MAVEN) --quiet --file $< dependency:copy-dependencies -DoutputDirectory=$(STYLE)/check
	$(MAVEN) --quiet --file $< dependency:copy -DoutputDirectory=$(STYLE)/format
	@touch $@

$(STYLE)/actionlint:
	GOBIN=$(STYLE) go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12

# The Python and the C are left to `make lint`, and `make test-dist` runs go vet on the Go tests.
lint-dist: deps-drivers
	@scripts/install-packages shellcheck
	@$(MAKE) $(STYLE)/made $(STYLE)/actionlint $(DRIVERS_NODE) $(NODE_TOOLS)
	$(JAVA_FORMAT) --dry-run --set-exit-if-changed $(JAVA_FILES)
	java -Dorg.checkstyle.google.severity=error -cp '$(STYLE)/check/*' \
		com.puppycrawl.tools.checkstyle.Main -c google_checks.xml $(JAVA_FILES)
	! gofmt -d $(addsuffix /go,$(STYLED)) 2>&1 | grep ''
	go vet -C integrations/go
	GOOS=windows go vet -C integrations/go
	$(call NODE_STYLE,ci --error-on-warnings)
	cd integrations/node && node_modules/.bin/tsc --noEmit
	shellcheck packaging/debian-archive packaging/image/* packaging/static/make-*
	$(STYLE)/actionlint .github/workflows/*

format-dist: deps-drivers $(STYLE)/made $(DRIVERS_NODE)
	$(JAVA_FORMAT) --replace $(JAVA_FILES)
	gofmt -w $(addsuffix /go,$(STYLED))
	$(call NODE_STYLE,check --write)
