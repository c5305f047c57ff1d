# make simulate        a minute of crashes; ARGS='--crashes 1000000' or ARGS=--help for more
# make faults          fail each disk call and allocation in turn, under ASan and UBSan
# make mutations       take out each sync and each safety rule, and see the simulator notice
# make races           concurrent reads, writes, DDL and merges under ThreadSanitizer
# make soak            half an hour of traffic with a TTL

.PHONY: simulate faults mutations races soak

SIMULATOR_SOURCES := $(wildcard tests/simulation/*.c) cli/options.c cli/variables.c
RACE_TESTS := $(patsubst %,tests/e2e/test_%.py,crash_loop durability backup)
WRAP_ALLOCATOR := $(foreach name,malloc calloc realloc aligned_alloc,-Wl,--wrap=$(name))

$(RELEASE)/libsupport.a: $(SUPPORT_SOURCES:%.c=$(RELEASE)/%.o)

SIMULATOR_PARTS := $(SIMULATOR_SOURCES:%.c=%.o) libsupport.a libstationdb.a

$(BUILD)/simulator: $(SIMULATOR_PARTS:%=$(RELEASE)/%)
	$(call link,$(CFLAGS),$(WRAP_ALLOCATOR))

$(SANITIZE)/simulator: $(SIMULATOR_PARTS:%=$(SANITIZE)/%)
	$(call link,$(SANITIZE_CFLAGS),$(WRAP_ALLOCATOR))

simulate: $(BUILD)/simulator
	$< $(or $(ARGS),--seconds 60)

faults: $(SANITIZE)/simulator
	$< --in-turn $(or $(ARGS),--seeds 1)

mutations: $(SIMULATOR_PARTS:%=$(RELEASE)/%)
	@$(PYTHON) tests/simulation/mutations.py '$(CC) $(PROJECT_FLAGS) $(CFLAGS)' \
		'$^ $(WRAP_ALLOCATOR) -Wl,--as-needed $(LIBRARIES)' $(ARGS)

# A build of its own, since ThreadSanitizer does not go with ASan.
races:
	@$(MAKE) e2e SANITIZE=$(BUILD)/threads SANITIZE_CFLAGS='-O1 -g -fsanitize=thread' \
		ARGS="$(or $(ARGS),-m '' $(RACE_TESTS))"

soak: $(BUILD)/stationdb
	$(PYTHON) -m tests.simulation.soak $< $(ARGS)
