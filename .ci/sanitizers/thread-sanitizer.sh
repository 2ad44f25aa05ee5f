# The pool's tests, the short soak among them, under the thread sanitizer.
make build-tests PRESET=tsan TARGETS=pool_test
ORT_DISABLE_TELEMETRY=1 TSAN_OPTIONS=halt_on_error=1:suppressions=.ci/thread-sanitizer.supp \
  build/tsan/bin/pool_test --gtest_filter='Pool.*:Batching.*:PoolSoak.*'
