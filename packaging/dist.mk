# make dist            everything that is shipped, in $(DIST); needs Debian 12, Maven and npm
# make static          only this machine's static binary, as $(BUILD)/static/stationdb
# make image-files     what the Dockerfile copies into its last stage

DIST ?= dist
VERSION := $(shell sed -n 's/.*STATIONDB_VERSION "\(.*\)"/\1/p' base/version.h)
STAGE := $(abspath $(BUILD))/dist
export DEBIAN_STATE := $(STAGE)/apt

CPUS := x86_64 aarch64
NATIVE := $(shell uname -m)
FOREIGN := $(firstword $(filter-out $(NATIVE),$(CPUS)))
architecture.x86_64 := amd64
architecture.aarch64 := arm64

STATIC_PACKAGES := $(PACKAGES) debian-archive-keyring
IMAGE_PACKAGES := $(STATIC_PACKAGES) busybox
DIST_PACKAGES := $(IMAGE_PACKAGES) gcc-$(subst _,-,$(FOREIGN))-linux-gnu \
	libc6-dev-$(architecture.$(FOREIGN))-cross buildah jq openjdk-17-jdk-headless maven

# For glibc and for musl, since the binary asks nothing of the system's C library.
wheel_tag = py3-none-manylinux2014_$(1).musllinux_1_1_$(1)
wheel = $(DIST)/stationdb-$(VERSION)-$(call wheel_tag,$(1)).whl

ARTEFACTS := $(foreach cpu,$(CPUS),$(DIST)/stationdb-$(VERSION)-linux-$(cpu).tar.gz \
	$(call wheel,$(cpu)) $(DIST)/stationdb-$(VERSION)-image-$(cpu).tar) \
	$(addprefix $(DIST)/stationdb-$(VERSION).,jar pom tgz)
DEB := stationdb_$(VERSION)_$(architecture.$(NATIVE)).deb

.PHONY: dist static image-files
.SECONDARY: $(foreach cpu,$(CPUS),$(addprefix $(STAGE)/$(cpu)/,sysroot.made system.made \
	stationdb NOTICES image.made))

dist:
	@scripts/install-packages $(DIST_PACKAGES)
	@command -v npm >/dev/null || { echo "Install npm: see docs/testing.md" >&2; exit 1; }
	@mkdir -p $(DIST)
	@$(MAKE) $(ARTEFACTS)
	@$(MAKE) deb
	cp $(BUILD)/$(DEB) $(STAGE)/$(NATIVE)/NOTICES LICENSE $(DIST)
	cd $(DIST) && sha256sum $(notdir $(ARTEFACTS)) $(DEB) NOTICES LICENSE >SHA256SUMS

static:
	@scripts/install-packages $(STATIC_PACKAGES)
	@$(MAKE) $(STAGE)/$(NATIVE)/stationdb
	install -D $(STAGE)/$(NATIVE)/stationdb $(BUILD)/static/stationdb

image-files:
	@scripts/install-packages $(IMAGE_PACKAGES)
	@$(MAKE) $(STAGE)/$(NATIVE)/image.made
	rm -rf $(BUILD)/image-files && cp -al $(STAGE)/$(NATIVE)/image $(BUILD)/image-files

# The static binaries

LINKED_PACKAGES := $(filter-out libmicrohttpd-dev libcmocka-dev,$(filter %-dev,$(PACKAGES)))
STATIC_OBJECTS := $(patsubst %.c,%.o,$(CLI_SOURCES) $(SOURCES) packaging/static/any_system.c)
STATIC_WRAPS := $(addprefix -Xlinker --wrap=,dlopen getaddrinfo X509_get_default_cert_file)

$(STAGE)/sources.made: packaging/debian-archive
	@rm -rf $(STAGE)/sources
	packaging/debian-archive source $(STAGE)/sources libmicrohttpd/bookworm musl/trixie
	@touch $@

$(STAGE)/%/sysroot.made: $(STAGE)/sources.made $(addprefix packaging/static/,make-sysroot locale_impl.h)
	packaging/static/make-sysroot $* $(architecture.$*) $(STAGE)/sources $(@D)/sysroot $(LINKED_PACKAGES)
	@touch $@

# It follows this machine's object, which knows the headers and embedded files that both need.
$(STAGE)/$(FOREIGN)/objects/%.o: %.c $(RELEASE)/%.o $(STAGE)/$(FOREIGN)/sysroot.made
	@mkdir -p $(@D)
	@echo "CC $(FOREIGN) $<"
	@$(FOREIGN)-linux-gnu-gcc --sysroot=$(STAGE)/$(FOREIGN)/sysroot $(PROJECT_FLAGS) $(CPPFLAGS) \
		$(CFLAGS) -g0 -c -o $@ $<

$(STAGE)/$(NATIVE)/stationdb: $(STATIC_OBJECTS:%=$(RELEASE)/%)
$(STAGE)/$(FOREIGN)/stationdb: $(STATIC_OBJECTS:%=$(STAGE)/$(FOREIGN)/objects/%)

# The linker warns that getaddrinfo needs shared libraries, which any_system.c sees to.
$(STAGE)/%/stationdb: $(STAGE)/%/sysroot.made
	@echo "LINK $@"
	@$*-linux-gnu-gcc $(CFLAGS) -g0 -static-pie -s -pthread -Wl,--gc-sections,-z,relro,-z,now \
		--sysroot=$(@D)/sysroot $(foreach folder,$*-linux-gnu gcc/$*-linux-gnu/12, \
		-B$(@D)/sysroot/usr/lib/$(folder) -L$(@D)/sysroot/usr/lib/$(folder)) $(STATIC_WRAPS) \
		-o $@ $(filter %.o,$^) -Wl,--start-group -liconv $(LIBRARIES) -lstdc++ -Wl,--end-group \
		-Wl,--trace >$(@D)/trace

$(STAGE)/%/NOTICES: $(STAGE)/%/stationdb packaging/static/make-notices
	packaging/static/make-notices $(@D)/sysroot $(@D)/trace >$@

shipped = $(STAGE)/$(1)/stationdb $(STAGE)/$(1)/NOTICES LICENSE

$(DIST)/stationdb-$(VERSION)-linux-%.tar.gz: $(call shipped,%) README.md
	tar --create --gzip --file $@ --owner=0 --group=0 --absolute-names \
		--transform 's|^\(.*/\)\?|$(notdir $(@:.tar.gz=))/|' $^

# The wrappers

define wheel_rule
$(call wheel,$(1)): $(call shipped,$(1)) pyproject.toml $(VENV)/dist.installed \
		$(wildcard integrations/python/*.py integrations/python/stationdb/*.*)
	WHEEL_FILES=$(STAGE)/$(1) WHEEL_TAG=$(call wheel_tag,$(1)) \
		$(VENV)/bin/hatchling build --target wheel --directory $(DIST)
endef
$(foreach cpu,$(CPUS),$(eval $(call wheel_rule,$(cpu))))

BOTH_BINARIES := $(foreach cpu,$(CPUS),$(call shipped,$(cpu)))
MAVEN := MAVEN_OPTS='-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' mvn --batch-mode --no-transfer-progress

# $(call stage_wrapper,NAME,MANIFEST,BINARIES,LICENCES): copies integrations/NAME, gives its
# manifest the version, and puts the binaries and the licences in those folders.
define stage_wrapper
	@rm -rf $(STAGE)/$(1) && cp -a integrations/$(1) $(STAGE)/$(1)
	@sed -i 's/0\.0\.0-source/$(VERSION)/' $(STAGE)/$(1)/$(2)
	@for cpu in $(CPUS); do install -D $(STAGE)/$$cpu/stationdb $(STAGE)/$(1)/$(3)/$$cpu/stationdb; done
	@install -D -m 644 -t $(STAGE)/$(1)/$(4) LICENSE $(STAGE)/$(NATIVE)/NOTICES
endef

$(DIST)/stationdb-$(VERSION).jar $(DIST)/stationdb-$(VERSION).pom &: $(BOTH_BINARIES) \
		integrations/java/pom.xml $(wildcard integrations/java/src/*/*.java)
	$(call stage_wrapper,java,pom.xml,resources/stationdb,resources/META-INF)
	$(MAVEN) --quiet --file $(STAGE)/java/pom.xml resources:resources compiler:compile jar:jar
	cp $(STAGE)/java/target/stationdb-$(VERSION).jar $(DIST)
	cp $(STAGE)/java/pom.xml $(DIST)/stationdb-$(VERSION).pom

NODE_TOOLS := integrations/node/node_modules/.package-lock.json

$(NODE_TOOLS): integrations/node/package-lock.json
	cd integrations/node && npm ci --no-audit --no-fund

$(DIST)/stationdb-$(VERSION).tgz: $(BOTH_BINARIES) $(NODE_TOOLS) \
		$(wildcard integrations/node/*.json integrations/node/src/*)
	$(call stage_wrapper,node,package.json,bin,.)
	cd $(STAGE)/node && node_modules/.bin/tsc && npm pack --silent --pack-destination $(abspath $(DIST))

# The images

$(STAGE)/%/system.made: packaging/image/make-root packaging/debian-archive \
		scripts/requirements-test.txt $(VENV)/dist.installed
	PIP='$(VENV)/bin/pip --disable-pip-version-check' \
		packaging/image/make-root $* $(architecture.$*) $(@D)/image/system
	@touch $@

$(STAGE)/%/image.made: $(STAGE)/%/system.made $(call shipped,%) packaging/image/entrypoint
	@install -d $(@D)/image/data
	@install -D -t $(@D)/image/program/bin $(@D)/stationdb packaging/image/entrypoint
	@install -D -m 644 -t $(@D)/image/program/share/doc/stationdb $(@D)/NOTICES LICENSE
	@touch $@

$(DIST)/stationdb-$(VERSION)-image-%.tar: $(STAGE)/%/image.made Dockerfile packaging/image/make-image
	packaging/image/make-image $(architecture.$*) $(VERSION) $(<D)/image $@
