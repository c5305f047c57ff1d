# make test-packaging  `make install`, the package, the man page, and the metrics under promtool

PACKAGING_PACKAGES := systemd man-db shellcheck rclone
PROMTOOL := $(BUILD)/promtool

.PHONY: test-packaging

# Only unpacked, since installing Debian's package would start a Prometheus server.
$(PROMTOOL):
	@rm -rf $@.download && mkdir -p $@.download
	cd $@.download && apt-get download -qq -o APT::Sandbox::User="$$(id -un)" prometheus
	dpkg-deb --fsys-tarfile $@.download/*.deb | tar --extract --to-stdout ./usr/bin/promtool >$@
	@chmod +x $@ && rm -r $@.download

test-packaging:
	@scripts/install-packages $(PACKAGING_PACKAGES)
	shellcheck packaging/make-* packaging/debian/p*
	@$(MAKE) deb $(PROMTOOL) $(VENV)/test.installed
	BUILD=$(BUILD) $(VENV)/bin/pytest tests/packaging $(ARGS)
