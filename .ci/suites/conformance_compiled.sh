# ONNX's test cases still pass after compiling, and a model over 2 GB compiles. conformance.sh installs the cases.
make conformance-compiled
make test ARGS=tests/compile/over_2_gb.py
