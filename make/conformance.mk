.PHONY: conformance

# ONNX's test cases through ortkit and through raw ONNX Runtime. ARGS="--backend webgpu" or ARGS=--help.
conformance: configure-tests
	$(BUILD) --target conformance_runner
	$(PYTHON) tests/conformance/compare.py $(ARGS)
