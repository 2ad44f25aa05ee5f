# A model over 2 GB compiles and runs.
make test ARGS=tests/compile/over_2_gb.py
