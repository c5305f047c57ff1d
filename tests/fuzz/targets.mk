# Each tests/fuzz/NAME_fuzz.c defines LLVMFuzzerTestOneInput. It is built with clang, libFuzzer, ASan
# and UBSan, and linked with the other C files here and with tests/support/.
#
# make fuzz-NAME       fuzz for FUZZ_SECONDS; what fails is saved in $(BUILD)/fuzz/found/
# make fuzz            the same for every fuzzer
# make fuzz-replay     run the inputs kept in tests/fuzz/inputs/NAME/, the seeds, and a few mutations

FUZZ := $(BUILD)/fuzz
FUZZ_CC ?= clang
FUZZ_CFLAGS ?= $(SANITIZE_CFLAGS)
FUZZ_SECONDS ?= 600
FUZZ_REPLAY_RUNS ?= 500
FUZZ_PACKAGES := clang libclang-rt-dev

FUZZERS := $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SOURCES := $(SOURCES) $(SUPPORT_SOURCES) $(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c))

.PHONY: fuzz fuzz-replay fuzz-seeds fuzz-replay-seeds
.SECONDARY: $(FUZZERS:%=$(FUZZ)/%_fuzz) $(FUZZERS:%=$(FUZZ)/tests/fuzz/%_fuzz.o)

$(FUZZ)/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $@"
	@$(FUZZ_CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(FUZZ_CFLAGS) -fsanitize=fuzzer-no-link -MMD -MP \
		-c -o $@ $<

$(FUZZ)/libfuzzed.a: $(FUZZ_SOURCES:%.c=$(FUZZ)/%.o)

$(FUZZ)/%_fuzz: $(FUZZ)/tests/fuzz/%_fuzz.o $(FUZZ)/libfuzzed.a
	@echo "LINK $@"
	@$(FUZZ_CC) $(FUZZ_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $(FUZZ_WRAPS) -pthread -o $@ $^ \
		$(LIBRARIES)

$(FUZZ)/sstable_fuzz: FUZZ_WRAPS := -Wl,--wrap=frame_check

-include $(wildcard $(FUZZ)/*/*.d $(FUZZ)/*/*/*.d)

# $(call fuzz_run,NAME,FOLDER): new inputs go to FOLDER. NAME.dict is used if there is one.
# The entropic schedule costs a fifth of each run, since one input reaches so much of the code.
fuzz_run = mkdir -p $(2) $(FUZZ)/found && $(FUZZ)/$(1)_fuzz $(2) $(wildcard tests/fuzz/inputs/$(1)) \
	$(addprefix -dict=,$(wildcard tests/fuzz/$(1).dict)) -artifact_prefix=$(FUZZ)/found/$(1)- \
	-timeout=60 -entropic=0

fuzz fuzz-replay:
	@scripts/install-packages $(PACKAGES) $(FUZZ_PACKAGES)
	@$(MAKE) --keep-going --output-sync=target $(FUZZERS:%=$@-%)

fuzz-replay-seeds:
	@rm -rf $(FUZZ)/replay
	@$(PYTHON) -m tests.fuzz.seeds $(FUZZ)/replay

fuzz-replay-%: $(FUZZ)/%_fuzz fuzz-replay-seeds
	@$(call fuzz_run,$*,$(FUZZ)/replay/$*) -seed=1 -runs=$(FUZZ_REPLAY_RUNS) 2>$(FUZZ)/$*.log || \
		{ tail -n 80 $(FUZZ)/$*.log; exit 1; }
	@echo "[  PASSED  ] 1 test: the $* fuzzer"

fuzz-seeds:
	@$(PYTHON) -m tests.fuzz.seeds $(FUZZ)/corpus

fuzz-%: $(FUZZ)/%_fuzz fuzz-seeds
	$(call fuzz_run,$*,$(FUZZ)/corpus/$*) -max_total_time=$(FUZZ_SECONDS) -print_final_stats=1 $(ARGS)
