.PHONY: bench-scale

# Time and memory at a size and at ten times it. ARGS="readers graphs weights" picks parts.
bench-scale: configure-tests
	$(BUILD) --target ortkit_cli graph_work
	$(PYTHON) bench/scale/scale.py $(BIN)/ortkit $(ARGS)
