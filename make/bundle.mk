.PHONY: test-bundle test-bundle-nvidia

# `ortkit bundle` on generated libraries and on real packages, and the programs in docs/c.md.
test-bundle: configure-tests
	@$(DEPS) doctor bundle target-linux-aarch64
	$(BUILD) --target ortkit ortkit_cli ortkit_test_models
	$(PYTHON) -m pytest --numprocesses $(JOBS) tests/bundle/staged.py tests/bundle/shipped.py \
		tests/bundle/real_packages.py tests/c_api/manual.py

# A whole CUDA bundle, from NVIDIA's wheels. It downloads 1.2 GB.
test-bundle-nvidia: configure-tests
	@$(DEPS) doctor nvidia
	$(BUILD) --target ortkit_cli ortkit_test_models
	$(PYTHON) -m pytest tests/bundle/real_nvidia.py
