.PHONY: bench-explain

# How fast `ortkit explain` reads 100 MB, and in how much memory.
bench-explain: configure-tests
	$(BUILD) --target ortkit_cli
	$(PYTHON) bench/explain/throughput.py $(BIN)/ortkit explain
