.PHONY: fuzz fuzz-seeds

SECONDS ?= 600
FUZZ_WORK ?= $(ORTKIT_DEPS)/fuzz
FUZZ_CXX ?= $(firstword $(shell for name in clang++ $$(seq -f clang++-%g 22 -1 16); do command -v $$name; done))
FUZZ_FLAGS := -O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZ_TARGETS = $(or $(TARGETS),$(basename $(notdir $(wildcard fuzz/targets/*.cpp))))

# Each of TARGETS, or every one, for SECONDS of CPU time. ARGS=--resume counts earlier runs too.
fuzz:
	@$(DEPS) 'build*' 'test*' $(if $(FUZZ_CXX),,fuzz)
	cmake -S . -B build/fuzz --log-level=WARNING -DORTKIT_DEPS="$(ORTKIT_DEPS)" -DORTKIT_BUILD_FUZZERS=ON \
		-DCMAKE_CXX_COMPILER="$(or $(FUZZ_CXX),$(ORTKIT_DEPS)/clang/bin/clang++)" -DCMAKE_UNITY_BUILD=ON \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG="$(FUZZ_FLAGS)" >/dev/null
	cmake --build build/fuzz --parallel $(JOBS) --target $(FUZZ_TARGETS:%=fuzz_%)
	$(PYTHON) fuzz/seeds.py "$(FUZZ_WORK)/seeds"
	$(PYTHON) fuzz/run.py build/fuzz/bin "$(FUZZ_WORK)" --seconds $(SECONDS) --jobs $(JOBS) $(ARGS) \
		--targets $(FUZZ_TARGETS)

# Every target over its seeds, without libFuzzer.
fuzz-seeds: configure-tests
	$(BUILD) --target fuzz_replay
	$(PYTHON) fuzz/seeds.py build/$(PRESET)/fuzz-seeds
	cd build/$(PRESET)/fuzz-seeds && ../bin/fuzz_replay .
