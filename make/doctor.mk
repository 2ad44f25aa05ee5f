.PHONY: test-doctor test-fix bench-doctor

# Doctor on Microsoft's GPU wheel, and on its libraries for Windows and macOS. It downloads 300 MB.
test-doctor: configure-tests
	@$(DEPS) doctor
	$(BUILD) --target ortkit_cli ortkit_test_models
	$(PYTHON) -m pytest tests/machine/real_packages.py

# The real `ortkit doctor --backend cuda --fix`, into a temporary folder. It downloads gigabytes.
test-fix: configure-tests
	$(BUILD) --target ortkit_cli ortkit_test_models
	$(PYTHON) -m pytest tests/machine/real_fix.py

# Time and memory of walking a CUDA provider. ARGS="PROVIDER FOLDER..." names another, and its libraries.
bench-doctor: build
	@$(DEPS) doctor
	python3 bench/doctor/walk.py $(BIN)/ortkit $(or $(ARGS),"$(ORTKIT_DEPS)/runtimes/gpu/libonnxruntime_providers_cuda.so")
