.PHONY: bench

# What a run costs beside ONNX Runtime's own, whether memory stays flat, and what CUDA graph replay gains.
bench: configure-tests
	$(BUILD) --target overhead_bench
	$(BIN)/overhead_bench "$(ORTKIT_DEPS)/models/ppocr/ch_ppocr_mobile_v2.0_cls_infer.onnx"
