# The C++ tests under the address and undefined-behaviour sanitizers.
# Leaks are not reported, because ONNX Runtime's environment is never released, on purpose.
ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 make test PRESET=asan ARGS=tests/test_native.py
