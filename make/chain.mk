.PHONY: bench-chain

SOFTWARE_VULKAN = VK_ICD_FILENAMES="$(wildcard $(ORTKIT_DEPS)/vulkan/share/vulkan/icd.d/lvp_icd*.json)" \
	LD_LIBRARY_PATH="$(ORTKIT_DEPS)/vulkan/lib" ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER=1

# What a tensor that stays on the device saves: on WebGPU in software, or on BACKEND=cuda.
bench-chain: configure-tests
	$(BUILD) --target chain_bench ortkit_test_models
	$(if $(BACKEND),,$(SOFTWARE_VULKAN)) $(BIN)/chain_bench build/$(PRESET)/models/relu_any.onnx \
		build/$(PRESET)/models/negate_any.onnx $(or $(BACKEND),webgpu) "$(ORTKIT_DEPS)/plugins"
