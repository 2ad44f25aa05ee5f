.PHONY: bench-ocr

# ARGS go to the script, such as ARGS="--threads 1 --sets 10".
bench-ocr: configure-tests
	@$(DEPS) rivals-vision
	$(BUILD) --target ortkit-ocr
	"$(ORTKIT_DEPS)/rivals-vision/bin/python" bench/ocr/against_rapidocr.py $(ARGS)
