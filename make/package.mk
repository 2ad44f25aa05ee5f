.PHONY: package archive test-packages check-packages test-aarch64 test-macos

# Relocatable archives, in build/packages. The one for Windows needs MinGW.
PLATFORMS ?= linux-x64 linux-aarch64 windows-x64
package:
	$(foreach platform,$(PLATFORMS),$(MAKE) archive PRESET=$(platform) &&) true

archive:
	@$(DEPS) $(BUILD_GROUPS)
	@$(CONFIGURE) >/dev/null
	$(BUILD) --target ortkit ortkit_cli
	cpack --config build/$(PRESET)/CPackConfig.cmake -B build/$(PRESET)/archive >/dev/null
	@mkdir -p build/packages
	mv build/$(PRESET)/archive/ortkit-* build/packages

# The archives as their users meet them, and ortkit installed from source or inside another project.
test-packages: package
	$(MAKE) check-packages

check-packages: configure-tests
	$(BUILD) --target ortkit ortkit_cli
	$(PYTHON) -m pytest --numprocesses $(JOBS) tests/packages/archives.py tests/packages/embedding.py $(ARGS)

# The core C++ tests and PP-OCR under QEMU. It needs Debian's qemu-user and googletest.
AARCH64_SUITES ?= base image machine platform session tensor
test-aarch64: configure-tests
	$(BUILD) --target ortkit_cli ortkit_test_models
	@$(DEPS) qemu
	$(MAKE) build-tests PRESET=linux-aarch64 TARGETS="ortkit ortkit_cli emulated_exec $(AARCH64_SUITES:=_test)"
	AARCH64_SUITES="$(AARCH64_SUITES)" $(PYTHON) -m pytest --numprocesses $(JOBS) tests/aarch64/emulated.py $(ARGS)

# Compiles the platform layer for macOS, with Zig. ARGS=--all compiles the whole library and the command.
test-macos:
	@$(DEPS) 'build*' lint macos
	python3 scripts/compile_macos.py $(ARGS)
