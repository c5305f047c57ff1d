# make test-cassandra    check the text cases on real Cassandra, then send it and stationdb the same
#                        random statements; ARGS='--seed 7 --seeds 50' passes flags

.PHONY: test-cassandra

test-cassandra:
	@scripts/install-packages $(PACKAGES) $(CASSANDRA_PACKAGES)
	@$(MAKE) $(SANITIZE)/stationdb
	$(PYTHON) -m tests.harness.differential --binary $(SANITIZE)/stationdb \
		--cases $(wildcard tests/cases/*.txt) $(ARGS)
