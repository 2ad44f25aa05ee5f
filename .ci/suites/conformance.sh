# ONNX's own test cases on the CPU: ortkit must pass every one that raw ONNX Runtime passes, compiled too.
apt-cache show libonnx-testdata >/dev/null 2>&1 || apt-get update -qq
make conformance
make conformance-compiled
