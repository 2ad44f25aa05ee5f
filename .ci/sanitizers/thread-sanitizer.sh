# The pool's tests, the short soak among them, under the thread sanitizer.
make build-tests PRESET=tsan TARGETS=pool_test

# Before GCC 14, the sanitizer cannot start under the address randomisation of recent kernels.
launcher=(setarch "$(uname -m)" --addr-no-randomize)
"${launcher[@]}" true || launcher=(env)

ORT_DISABLE_TELEMETRY=1 TSAN_OPTIONS=halt_on_error=1:suppressions=.ci/thread-sanitizer.supp \
  "${launcher[@]}" build/tsan/bin/pool_test --gtest_filter='Pool.*:Batching.*:PoolSoak.*'
