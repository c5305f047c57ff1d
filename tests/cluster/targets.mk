# make test-cluster    the history and the copy on three real Cassandra nodes, one of which is killed

.PHONY: test-cluster

test-cluster:
	@scripts/install-packages $(PACKAGES) $(CASSANDRA_PACKAGES)
	@$(MAKE) $(SANITIZE)/stationdb $(VENV)/test.installed
	STATIONDB=$(SANITIZE)/stationdb $(VENV)/bin/pytest --timeout=600 tests/cluster $(ARGS)
