.PHONY: fuzz fuzz-seeds

SECONDS ?= 600
FUZZ_WORK ?= $(ORTKIT_DEPS)/fuzz
FUZZ_TARGETS = $(or $(TARGETS),$(basename $(notdir $(wildcard fuzz/targets/*.cpp))))

# Each of TARGETS, or every one, for SECONDS of CPU time. ARGS=--resume counts earlier runs too.
fuzz:
	@$(MAKE) build-tests PRESET=fuzz TARGETS="$(FUZZ_TARGETS:%=fuzz_%)"
	$(PYTHON) fuzz/seeds.py "$(FUZZ_WORK)/seeds"
	$(PYTHON) fuzz/run.py build/fuzz/bin "$(FUZZ_WORK)" --seconds $(SECONDS) --jobs $(JOBS) $(ARGS) \
		--targets $(FUZZ_TARGETS)

# Every target over its seeds, without libFuzzer.
fuzz-seeds: configure-tests
	$(BUILD) --target fuzz_replay
	$(PYTHON) fuzz/seeds.py build/$(PRESET)/fuzz-seeds
	cd build/$(PRESET)/fuzz-seeds && ../bin/fuzz_replay .
