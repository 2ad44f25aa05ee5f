.PHONY: bench-image

bench-image: configure-tests
	@$(DEPS) rivals-vision
	$(BUILD) --target image_bench
	"$(ORTKIT_DEPS)/rivals-vision/bin/python" bench/image/against_opencv.py build/$(PRESET)/lib/image_bench.so
