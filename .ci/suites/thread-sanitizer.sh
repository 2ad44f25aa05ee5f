# The pool's tests, the short soak among them, under the thread sanitizer.
# ONNX Runtime is not instrumented, so its own locks and allocations are invisible, and its calls are ignored.
# Address randomisation is off, because sanitizers older than GCC 14 cannot start under that of recent kernels.
make build-tests PRESET=tsan TARGETS=pool_test
ORT_DISABLE_TELEMETRY=1 TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1 \
  setarch "$(uname -m)" --addr-no-randomize build/tsan/bin/pool_test --gtest_filter='Pool.*:Batching.*:PoolSoak.*'
