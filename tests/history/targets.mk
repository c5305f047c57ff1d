# make test-history    the history's page in headless Chromium, following logs, and long logs
# make lint-page       Biome on that page's files; format-page lays them out. Both need npm

PAGE_BIOME = $(DRIVERS)/node/node_modules/.bin/biome
PAGE_FILES := --config-path=tests/history/biome.json tools/ocpp/web

.PHONY: test-history lint-page format-page

test-history:
	@scripts/install-packages $(PACKAGES) chromium chromium-driver fonts-dejavu-core tzdata
	@$(MAKE) $(SANITIZE)/stationdb $(VENV)/test.installed $(VENV)/browser.installed
	STATIONDB=$(SANITIZE)/stationdb $(VENV)/bin/pytest --timeout=600 tests/history $(ARGS)

# Biome comes with the Node driver's test, so the two are linted together.
lint-drivers-node: lint-page

lint-page: $(DRIVERS_NODE)
	$(PAGE_BIOME) ci --error-on-warnings $(PAGE_FILES)

format-page: $(DRIVERS_NODE)
	$(PAGE_BIOME) check --write $(PAGE_FILES)
