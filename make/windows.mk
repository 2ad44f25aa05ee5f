.PHONY: build-windows test-windows lint-windows

# These need Debian's g++-mingw-w64-x86-64-posix, lld, llvm, googletest, wine and wine64.
build-windows:
	@$(MAKE) build PRESET=windows-x64 \
		CMAKE_ARGS="-DORTKIT_BUILD_WINDOWS_TESTS=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON $(CMAKE_ARGS)"

# This machine's own command makes the bundles. ARGS go to pytest.
test-windows: build-windows configure-tests
	@$(DEPS) windows
	$(BUILD) --target ortkit_cli
	cmake --build build/windows-x64 --parallel $(JOBS) --target windows_test
	$(PYTHON) -m pytest tests/windows/wine_*.py $(ARGS)

lint-windows: build-windows
	@$(DEPS) test lint
	ORTKIT_LINT_TARGET=windows-x64 $(PYTHON) scripts/lint.py src/platform/windows tests/windows
