.PHONY: bench-pool soak

# The pool against threads written by hand, with and without batching.
bench-pool: configure-tests
	$(BUILD) --target pool_bench
	$(PYTHON) bench/pool/feed_forward.py build/$(PRESET)/feed_forward.onnx
	$(BIN)/pool_bench "$(ORTKIT_DEPS)/models/silero/silero_vad.onnx" build/$(PRESET)/feed_forward.onnx \
		"$(ORTKIT_DEPS)/models/ppocr/ch_ppocr_mobile_v2.0_cls_infer.onnx"

# This many requests from 32 threads, with cancellations, deadlines and bad inputs: plain, and then batched.
REQUESTS ?= 1000000
soak: configure-tests
	$(BUILD) --target pool_test
	ORTKIT_SOAK_REQUESTS=$(REQUESTS) $(BIN)/pool_test --gtest_filter='PoolSoak.*'
