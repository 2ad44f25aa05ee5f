# The C++ tests under the address and undefined-behaviour sanitizers.
# Leaks are not reported, because ONNX Runtime's environment is never released, on purpose.
# Two suites run only in `make test`: the sanitizer aborts where `new` would throw, and refuses the
# RTLD_DEEPBIND that OpenVINO opens a library with.
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
  make test PRESET=asan TARGETS=native_tests ARGS="tests/test_native.py -k 'not HostMemory and not openvino'"
