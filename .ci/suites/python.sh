# The Python package: its wheel, an install from a git URL, and tests/python.
make test-python
