# make test-history    the history's page in headless Chromium, and logs too long for `make test`

.PHONY: test-history

test-history:
	@scripts/install-packages $(PACKAGES) chromium chromium-driver fonts-dejavu-core
	@$(MAKE) $(SANITIZE)/stationdb $(VENV)/test.installed $(VENV)/browser.installed
	STATIONDB=$(SANITIZE)/stationdb $(VENV)/bin/pytest --timeout=600 tests/history $(ARGS)
